view_deps = [export_dep, advise_dep, gate_dep]
view_lib = static_library('view', files('counters.c', 'shown.c', 'tracks.c', 'view.c'),
                          dependencies: view_deps)
command_deps += declare_dependency(link_with: view_lib, dependencies: view_deps)
