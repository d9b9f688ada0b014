graph_deps = [schema_headers_dep, names_dep, math_dep]
graph_lib = static_library(
  'graph',
  files('bind.c', 'blocks.c', 'build.c', 'collectives.c', 'connect.c', 'costs.c', 'deps.c', 'ids.c',
        'infer.c', 'launches.c', 'layout.c', 'load.c', 'measures.c', 'nodes.c', 'order.c', 'part.c',
        'place.c', 'ranges.c', 'sample.c', 'schedule.c', 'times.c', 'topology.c', 'turns.c',
        'what_if.c'),
  dependencies: graph_deps)
graph_dep = declare_dependency(link_with: graph_lib, dependencies: graph_deps)
command_deps += graph_dep
