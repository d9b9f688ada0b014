command_deps += declare_dependency(
  link_with: static_library('input', 'open.c', dependencies: schema_dep))
