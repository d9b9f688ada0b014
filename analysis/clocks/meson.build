clocks_lib = static_library('clocks', 'clocks.c', dependencies: schedule_dep)
command_deps += declare_dependency(link_with: clocks_lib, dependencies: schedule_dep)
