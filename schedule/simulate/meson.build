simulate_lib = static_library(
  'simulate', files('fit.c', 'footprint.c', 'latency.c', 'resources.c', 'simulate.c'),
  dependencies: graph_dep)
simulate_dep = declare_dependency(link_with: simulate_lib, dependencies: graph_dep)
command_deps += simulate_dep
