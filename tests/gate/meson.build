gate_test_deps = [test_dep, programs_dep, declare_dependency(
  link_with: static_library('verdict', 'verdict.c', dependencies: [common_dep, check_dep]))]
foreach name : ['check', 'budgets', 'policy', 'diff', 'polls', 'steady', 'counts', 'causes', 'ranks',
                'random']
  test('gate-' + name, executable('test-' + name, name + '.c', dependencies: gate_test_deps),
       depends: command, suite: name == 'random' ? 'gate' : ['gate', 'asan'], kwargs: tap)
endforeach
test('gate-mutations', executable('test-mutations', 'mutations.c', 'edit.c',
                                  dependencies: [gate_test_deps, schedule_dep]),
     depends: command, suite: 'gate', kwargs: tap)

# Beside the test programs, so that they go into the GPU bundle.
foreach path : ['programs/driver.py', 'programs/rank.py', 'programs/suite_ctypes.py',
                'programs/suite_torch.py', '../../python/pytest_freshet.py']
  configure_file(input: path, kwargs: copied)
endforeach
recorded = executable('test-recorded', 'recorded.c', dependencies: [gate_test_deps, driver_dep])
in_python = executable('test-python', 'python.c', dependencies: [gate_test_deps, driver_dep])
recording = tap + {'depends': [command, preload, demo]}
test('gate-flaws', recorded, args: 'demo_flaws_*', suite: ['gate', 'gpu', 'gpu-shared'],
     kwargs: recording)
test('gate-recorded', recorded, args: ['demo_hang_*', 'demo_runs_*', 'real_*'], suite: 'gate',
     kwargs: recording)
test('gate-pytest', in_python, args: 'pytest_*', suite: ['gate', 'gpu', 'gpu-shared'],
     kwargs: recording)
test('gate-hung-rank', in_python, args: 'the_rank_*', suite: 'gate', kwargs: recording)

streams = executable('streams', 'programs/streams.c', dependencies: freshet_dep)
with_streams = tap + {'depends': [command, preload, streams]}
test('gate-races', executable('test-races', 'races.c', dependencies: [gate_test_deps, driver_dep]),
     suite: ['gate', 'gpu', 'gpu-shared'], kwargs: with_streams)
test('gate-random-races',
     executable('test-random-races', 'random_races.c', dependencies: [test_dep, context_dep, schema_dep]),
     suite: 'gate', kwargs: with_streams)
