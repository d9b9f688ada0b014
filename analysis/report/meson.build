report_lib = static_library('report', files('report.c', 'sections.c'),
                            dependencies: [sql_dep, output_dep])
report_dep = declare_dependency(link_with: report_lib, dependencies: [sql_dep, output_dep])
command_deps += report_dep
