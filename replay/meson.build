# plan/ turns a schedule into calls, execute/ makes them, and session/ runs and judges a replay.
replay_deps = [common_dep, freshet_dep, schema_dep, names_dep, schedule_dep, threads_dep,
               math_dep]
replay_lib = static_library(
  'replay',
  files('plan/attributes.c', 'plan/build.c', 'plan/capture.c', 'plan/instructions.c',
        'plan/placement.c', 'plan/plan.c', 'plan/ptx.c', 'plan/work.c',
        'execute/delay.c', 'execute/execute.c', 'execute/issue.c', 'execute/resources.c',
        'session/baseline.c', 'session/calibrate.c', 'session/measure.c', 'session/planning.c',
        'session/result.c', 'session/runs.c', 'session/session.c', 'session/target.c',
        'session/move_ranges.c', 'session/verdict.c', 'session/write_trace.c'),
  dependencies: replay_deps)
replay_dep = declare_dependency(link_with: replay_lib, dependencies: replay_deps)
command_deps += replay_dep
