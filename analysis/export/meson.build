export_deps = [explain_dep, output_dep, sql_dep]
export_lib = static_library(
  'export', files('chrome.c', 'chrome_rows.c', 'export.c', 'lanes.c', 'sqlite.c'),
  dependencies: export_deps)
export_dep = declare_dependency(link_with: export_lib, dependencies: export_deps)
command_deps += export_dep
