runtime_sources = files(
  'allocations.c', 'call.c', 'device.c', 'event.c', 'graph.c', 'handles.c', 'identity.c',
  'kernel.c', 'memory.c', 'pools.c', 'sized.c', 'stream.c', 'transfer.c', 'values.c', 'watch.c',
  'cpu/backend.c', 'cpu/capture.c', 'cpu/graph.c', 'cpu/launch.c', 'cpu/memory.c', 'cpu/queue.c',
  'cpu/scheduler.c', 'cpu/work.c')
runtime_deps = [common_dep, threads_dep]

# For any part that calls the driver itself: common/cuda_driver.h. Empty without CUDA's headers.
cuda_driver_dep = declare_dependency()
if have_cuda
  cuda_driver_deps = [common_dep, cuda_dep, threads_dep]
  cuda_driver_lib = static_library('cuda-driver', files('../common/cuda_driver.c'),
                                   dependencies: cuda_driver_deps)
  cuda_driver_dep = declare_dependency(link_with: cuda_driver_lib, dependencies: cuda_driver_deps)
  runtime_sources += files('cuda/backend.c', 'cuda/launch.c', 'cuda/memory.c')
  runtime_deps += cuda_driver_dep
endif

runtime_lib = static_library('runtime', runtime_sources, dependencies: runtime_deps)
runtime_include = include_directories('include')
runtime_link_depends = files('freshet.map')
# Its workers outlive any dlclose().
runtime_link_args = ['-Wl,--version-script=' + meson.current_source_dir() / 'freshet.map',
                     '-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions']
demo_sources = files('demo.c')

install_data('include/freshet.h', install_dir: header_folder)

# Relative to its own folder, so that an installed tree can be moved.
to_prefix = '..'
foreach folder : get_option('libdir').split('/')
  to_prefix += '/..'
endforeach
configure_file(input: 'freshet.pc.in', output: 'freshet.pc',
               install_dir: library_folder / 'pkgconfig',
               configuration: {'TO_PREFIX': to_prefix, 'VERSION': meson.project_version(),
                               'LIBDIR': get_option('libdir'),
                               'INCLUDEDIR': get_option('includedir')})
