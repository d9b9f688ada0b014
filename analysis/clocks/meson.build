clocks_lib = static_library('clocks', 'clocks.c', dependencies: graph_dep)
command_deps += declare_dependency(link_with: clocks_lib, dependencies: graph_dep)
