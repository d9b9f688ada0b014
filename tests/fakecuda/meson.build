standin_dep = declare_dependency(
  link_with: static_library('standin', 'standin.c', dependencies: [common_dep, check_dep]),
  dependencies: [test_dep, dl_dep])
kernels_dep = declare_dependency(
  link_with: static_library('kernels', 'kernels.c', include_directories: root_include),
  include_directories: root_include, dependencies: [cuda_dep, dl_dep, threads_dep])
standin_dep = declare_dependency(dependencies: [standin_dep, kernels_dep])

# For the tests that assemble PTX: FRS_PTXAS is NVIDIA's assembler, or "".
ptxas_folders = []
foreach folder : cuda_folders
  ptxas_folders += folder / '..' / 'bin'
endforeach
ptxas = find_program('ptxas', dirs: ptxas_folders, required: false)
ptxas_define = '-DFRS_PTXAS="@0@"'.format(ptxas.found() ? ptxas.full_path() : '')

if not have_cuda
  libcuda_dep = disabler()
  subdir_done()
endif

driver_sources = files(
  'driver/call.c', 'driver/capture.c', 'driver/context.c', 'driver/copy.c', 'driver/device.c',
  'driver/event.c', 'driver/exec.c', 'driver/graph.c', 'driver/handle.c', 'driver/launch.c',
  'driver/memory.c', 'driver/module.c', 'driver/pool.c', 'driver/report.c', 'driver/schedule.c',
  'driver/stream.c', 'driver/value.c')
driver_headers = custom_target(
  input: 'driver/headers.h', output: 'headers.i', capture: true,
  command: [cc.cmd_array(), cuda_args, '-E', '-P', '@INPUT@'])
driver_entries = custom_target(
  input: ['driver/entries.py', driver_headers, driver_sources], output: 'entries.c', capture: true,
  command: [find_program('python3'), '@INPUT@'])

# Their threads outlive any dlclose, and cuGetProcAddress must get past interposed symbols.
library_options = {'link_args': ['-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions'],
                   'dependencies': [common_dep, cuda_dep, threads_dep, math_dep]}
standin_cuda = shared_library(
  'cuda', driver_sources, driver_entries, 'ptx/compute.c', 'ptx/parse.c', 'ptx/run.c',
  soversion: 1, kwargs: library_options)
standin_cupti = shared_library('cupti', 'cupti/activity.c', 'cupti/callbacks.c', soversion: 13,
                               link_with: standin_cuda, kwargs: library_options)
libcuda_dep = declare_dependency(link_with: standin_cuda, dependencies: kernels_dep)
