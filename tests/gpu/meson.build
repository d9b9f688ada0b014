if not have_cuda
  subdir_done()
endif

rig_dep = declare_dependency(
  link_with: static_library('rig', 'rig.c', 'watch.c', dependencies: [common_dep, kernels_dep]),
  dependencies: [common_dep, kernels_dep])
probe_dep = declare_dependency(
  link_with: static_library('probe', 'probe.c', dependencies: [common_dep, check_dep, cuda_dep]),
  dependencies: [rig_dep, driver_dep])

probe_programs = [executable('probe-program', 'probe_program.c', dependencies: rig_dep),
                  shared_library('probe-tool', 'probe_tool.c', dependencies: rig_dep)]
foreach file : ['fixes.py', 'workloads.py', '../frameworks/programs/captured.py',
                '../frameworks/programs/compiled.py', '../frameworks/programs/gpt2.py',
                '../frameworks/programs/perceptron.py', '../frameworks/programs/resnet.py',
                '../frameworks/programs/idioms.py', '../frameworks/structure.sql']
  configure_file(input: file, kwargs: copied)
endforeach

# In the bundle each test() is a check with its own time limit. Higher priorities go first, so that
# a run cut short settles the most: 9 recording, 8 and 7 replay, 5 and 4 the rest of tracing, 0 the
# contract's rules and the other parts, and last what only measures.
contract = executable('test-contract', 'rules.c', 'probe_tracing.c', 'probe_graphs.c',
                      'probe_timing.c', dependencies: [probe_dep, replay_dep, math_dep])
test('contract-rules', contract, args: 'rule_*', suite: ['gpu', 'gpu-shared', 'asan', 'tsan'],
     kwargs: tap)
test('contract-probes', contract, args: ['probe_0[679]*', 'probe_1*'],
     suite: ['gpu', 'asan', 'tsan'], priority: -1, kwargs: tap)
foreach name, glob : {'contract-injection': 'probe_0[1-5]*', 'contract-profilers': 'probe_08*'}
  test(name, contract, args: glob, suite: ['gpu', 'gpu-shared'], priority: 5, kwargs: tap)
endforeach

frameworks = executable('test-frameworks', 'frameworks.c',
                        dependencies: [probe_dep, replay_test_dep, math_dep])
foreach name, glob : {'framework-counts': 'counts_*', 'pytorch-counts': 'pytorch_*',
                      'framework-neighbours': 'unharmed_*', 'pytorch-races': 'races_*'}
  test(name, frameworks, args: glob, suite: ['gpu', 'gpu-shared'],
       priority: name.endswith('counts') ? 9 : 5, kwargs: tap)
endforeach
test('emulator-likeness', frameworks, args: 'emulated_*', suite: ['gpu', 'gpu-shared'], priority: 4,
     kwargs: tap)
test('predictions', executable('test-predictions', 'predictions.c', dependencies: probe_dep),
     suite: 'gpu', priority: 3, kwargs: tap)
test('framework-replay', frameworks, args: 'replay_*', suite: 'gpu', priority: 7, kwargs: tap)
test('benchmarks', frameworks, args: 'benchmark_*', suite: 'gpu', priority: -2, kwargs: tap)

# NVIDIA's own libcupti, where it lies beside the headers.
real_cupti = ''
foreach folder : cuda_folders
  foreach place : ['lib64', 'lib']
    candidate = folder / '..' / place / 'libcupti.so.@0@'.format(
      cc.get_define('CUDA_VERSION', prefix: '#include <cuda.h>', args: cuda_args).to_int() / 1000)
    real_cupti = fs.exists(candidate) ? candidate : real_cupti
  endforeach
endforeach
test('interpreter', executable('test-interpreter', 'emulator_ptx.c', dependencies: probe_dep,
                               c_args: ptxas_define),
     suite: ['emulator', 'gpu', 'asan', 'tsan'], kwargs: tap)
test('emulator', executable('test-emulator', 'emulator_cupti.c', dependencies: probe_dep,
                           c_args: '-DFRS_REAL_CUPTI="@0@"'.format(real_cupti)),
     depends: probe_programs, suite: 'emulator', kwargs: tap)
test('emulated', executable('test-emulated', 'emulated.c', dependencies: probe_dep),
     suite: 'emulator', kwargs: tap)
test('bundle', executable('test-bundle', 'bundle.c', dependencies: probe_dep), suite: 'bundle',
     kwargs: tap)
