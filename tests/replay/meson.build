test('ptx', executable('test-ptx', 'ptx.c', dependencies: [test_dep, replay_dep],
                       c_args: ptxas_define),
     suite: 'replay', kwargs: tap)

replay_test_dep = declare_dependency(
  link_with: static_library('replay-fixture', 'fixture.c',
                            dependencies: [common_dep, check_dep, json_dep]),
  dependencies: [driver_dep, programs_dep, json_dep])
test('replay-command', executable('test-command', 'command.c', dependencies: replay_test_dep),
     depends: command, suite: ['replay', 'asan'], kwargs: tap)

test('replay-calibration', executable('test-calibration', 'calibration.c',
                                      dependencies: [replay_test_dep, replay_dep]),
     suite: ['replay', 'asan'], kwargs: tap)

faults = shared_module('faults', 'faults.c', include_directories: runtime_include,
                       dependencies: dl_dep)
foreach name : ['devices', 'launches', 'random']
  test('replay-' + name, executable('test-' + name, name + '.c', dependencies: replay_test_dep),
       depends: [command, preload, faults], suite: 'replay', kwargs: tap)
endforeach

replay_programs = executable('replay-programs', 'programs.c',
                             dependencies: [freshet_dep, kernels_dep])
test('replay-recorded', executable('test-recorded', 'recorded.c', dependencies: replay_test_dep),
     depends: [command, preload, replay_programs], suite: ['replay', 'gpu'], priority: 8,
     kwargs: tap)
