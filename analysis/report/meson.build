configure_file(output: 'sections.h', configuration: {
  'FRS_SECTIONS_SQL': '"' + fs.read('sections.sql').replace('"', '\\"').replace('\n', '\\n') + '"'})

report_lib = static_library('report', 'report.c', dependencies: [sql_dep, output_dep])
report_dep = declare_dependency(link_with: report_lib, dependencies: [sql_dep, output_dep])
command_deps += report_dep
