output_deps = [common_dep, smartcols_dep, math_dep,
               cc.find_library('iberty', has_headers: 'libiberty/demangle.h')]
output_lib = static_library('output', files('names.c', 'sheet.c', 'text.c'),
                            dependencies: output_deps)
output_dep = declare_dependency(link_with: output_lib, dependencies: output_deps)
command_deps += output_dep
