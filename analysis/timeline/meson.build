timeline_lib = static_library('timeline',
                              files('model.c', 'svg.c', 'text.c', 'view.c', 'window.c'),
                              dependencies: [explain_dep, output_dep])
timeline_dep = declare_dependency(link_with: timeline_lib, dependencies: [explain_dep, output_dep])
command_deps += timeline_dep
