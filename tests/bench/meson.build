bench_lib = static_library('bench', 'ask.c', 'bench.c', 'repeat.c', 'traces.c',
                           dependencies: [check_dep, schema_dep])
bench_dep = declare_dependency(link_with: bench_lib, dependencies: [test_dep, schema_dep])

foreach name, deps : {'advise': [], 'analysis': sql_dep,
                      'calls': [driver_dep, replay_dep], 'collector': [],
                      'growth': [], 'jobs': [], 'queries': sql_dep, 'size': zstd_dep}
  executable('bench-' + name, name + '.c', dependencies: [bench_dep, deps])
endforeach
executable('bench-replay', 'replay.c', dependencies: [bench_dep, driver_dep, replay_dep],
           export_dynamic: true)

# The programs that benchmarks run. One replaces malloc and one the clock, as sanitizers do.
if get_option('b_sanitize') != 'none'
  subdir_done()
endif
subject_dep = declare_dependency(
  link_with: static_library('subject', 'subject.c', dependencies: common_dep),
  dependencies: [common_dep, threads_dep, dl_dep])
executable('caller', 'caller.c', dependencies: [subject_dep, have_cuda ? rig_dep : []],
           export_dynamic: true)
executable('feeder', 'feeder.c', dependencies: [preload_deps, schema_dep],
           link_args: '-Wl,--wrap=clock_gettime')
lttng_dep = dependency('lttng-ust', version: '>= 2.13', required: false, include_type: 'system')
if lttng_dep.found()
  executable('lttng-caller', 'lttng_caller.c', dependencies: [subject_dep, lttng_dep])
endif

if have_cuda
  card_lib = static_library('card', 'card.c', dependencies: [common_dep, check_dep, cuda_dep])
  foreach name : ['gpu-launch', 'gpu-pytorch']
    executable('bench-' + name, name + '.c', link_with: card_lib,
               dependencies: [bench_dep, driver_dep, rig_dep])
  endforeach
  executable('launcher', 'launcher.c', '../../tracer/preload/cuda/buffers.c',
             dependencies: [subject_dep, freshet_dep, rig_dep])
  configure_file(input: 'steps.py', kwargs: copied)
endif
