output_deps = [names_dep, smartcols_dep, math_dep]
output_lib = static_library('output', files('json.c', 'table.c', 'text.c'),
                            dependencies: output_deps)
output_dep = declare_dependency(link_with: output_lib, dependencies: output_deps)
command_deps += output_dep
