gate_sources = files(
  'contrasts.c', 'filter.c', 'findings.c', 'fixes.c', 'formats.c', 'lines.c', 'merge.c',
  'namesakes.c', 'check/check.c', 'diff/ranks.c',
  'policy.c', 'policy_file.c', 'rules.c', 'savings.c', 'check/budget.c', 'check/default_stream.c',
  'check/hang.c', 'check/host_sync.c', 'check/pageable_copy.c', 'check/query.c', 'check/race.c',
  'check/failed_launch.c', 'check/needless_wait.c',
  'check/samples.c', 'check/unrecorded_wait.c', 'diff/align.c', 'diff/baseline.c', 'diff/calls.c',
  'diff/backward.c', 'diff/causes.c', 'diff/memory.c', 'diff/moves.c', 'diff/repeats.c',
  'diff/compare.c', 'diff/counts.c', 'diff/coverage.c', 'diff/dependency.c', 'diff/diff.c',
  'diff/excess.c', 'diff/facts.c', 'diff/fold.c', 'diff/full_outline.c', 'diff/gaps.c',
  'diff/graphs.c', 'diff/groups.c', 'diff/items.c', 'diff/occurrences.c', 'diff/outline.c',
  'diff/overlap.c', 'diff/pairs.c', 'diff/processes.c', 'diff/settled.c', 'diff/spared.c',
  'diff/sites.c', 'diff/stalls.c', 'diff/summary.c', 'diff/threads.c', 'diff/waits.c', 'diff/workloads.c')
gate_deps = [schedule_dep, explain_dep, output_dep, sql_dep]
gate_lib = static_library('gate', gate_sources, dependencies: gate_deps)
gate_dep = declare_dependency(link_with: gate_lib, dependencies: gate_deps)
command_deps += gate_dep
