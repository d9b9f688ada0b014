execute_deps = [common_dep, freshet_dep, schema_dep, graph_dep, threads_dep, math_dep]
execute_lib = static_library(
  'execute',
  files('calibrate.c', 'capture.c', 'execute.c', 'issue.c', 'keep.c', 'measure.c', 'pace.c',
        'placement.c', 'plan.c', 'plan_file.c', 'ptx.c', 'stage.c', 'steps.c', 'work.c'),
  dependencies: execute_deps)
execute_dep = declare_dependency(link_with: execute_lib, dependencies: execute_deps)
command_deps += execute_dep
