iberty_dep = cc.find_library('iberty', has_headers: 'libiberty/demangle.h')
names_lib = static_library('names', 'names.c', dependencies: [common_dep, iberty_dep])
names_dep = declare_dependency(link_with: names_lib, dependencies: [common_dep, iberty_dep])

output_deps = [names_dep, smartcols_dep, math_dep]
output_lib = static_library('output', files('sheet.c', 'text.c'), dependencies: output_deps)
output_dep = declare_dependency(link_with: output_lib, dependencies: output_deps)
command_deps += output_dep
