configure_file(output: 'style.h', configuration: {
  'FRS_PAGE_STYLE': '"' + fs.read('style.css').replace('\n', '\\n') + '"'})

page_deps = [report_dep, advise_dep, gate_dep, timeline_dep]
page_lib = static_library(
  'page', files('before_after.c', 'breakdown.c', 'html.c', 'pages.c', 'step_chart.c'),
  dependencies: page_deps)
command_deps += declare_dependency(link_with: page_lib, dependencies: page_deps)
