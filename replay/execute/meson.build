execute_lib = static_library('execute', files('ptx.c'), dependencies: common_dep)
execute_dep = declare_dependency(link_with: execute_lib, dependencies: common_dep)
