preload_sources = files(
  'link.c', 'preload/calls.c', 'preload/connect.c', 'preload/metadata.c', 'preload/lifecycle.c',
  'preload/children.c', 'preload/environment.c',
  'preload/operators.c', 'preload/public.c',
  'preload/ranges.c', 'preload/ring.c', 'preload/spawn.c', 'preload/stamp.c',
  'preload/window.c')
collector_sources = files(
  'link.c', 'collector/correlate.c', 'collector/connections.c', 'collector/calls.c', 'collector/clock.c',
  'collector/collector.c', 'collector/flight.c', 'collector/graphs.c', 'collector/producers.c',
  'collector/journal.c', 'collector/memory.c', 'collector/origins.c',
  'collector/signature.c', 'collector/windows.c',
  'collector/objects.c', 'collector/ops.c', 'collector/output.c',
  'collector/output_path.c', 'collector/process.c', 'collector/reader.c', 'collector/journal_writer.c',
  'collector/sink.c', 'collector/threads.c', 'collector/pending.c',
  'collector/descendants.c', 'collector/progress.c', 'collector/workers.c')
preload_libs = [common_dep, threads_dep]
collector_libs = [common_dep, schema_dep, names_dep, sqlite_dep, threads_dep]

subdir('preload/memory')
subdir('preload/nvtx')
subdir('preload/stacks')
subdir('preload/torch')
subdir('collector/stacks')
if have_cuda
  subdir('preload/cuda')
  # So that `freshet doctor` looks for CUPTI just as the preload does.
  collector_sources += files('preload/cuda/find.c')
endif

# GCC would clear and copy each small struct with a string instruction, which takes as long as the
# rest of a traced call.
small_copy_args = cc.get_supported_arguments('-mstringop-strategy=libcall')
# Both are built without this folder on the include path, where link.h would hide libc's.
preload_lib = static_library('preload', preload_sources, dependencies: preload_libs,
                             c_args: ['-fno-plt', small_copy_args],
                             implicit_include_directories: false)
preload_deps += declare_dependency(link_whole: preload_lib, dependencies: preload_libs)
# Handlers for exit, fork and thread exit point into it, so it must stay when it is dlclose()d.
preload_link_args += ['-Wl,-z,nodelete', '-Wl,-z,now']

collector_lib = static_library('collector', collector_sources, dependencies: collector_libs,
                               c_args: small_copy_args, implicit_include_directories: false)
collector_dep = declare_dependency(link_whole: collector_lib, dependencies: collector_libs)
command_deps += have_cuda ? [collector_dep, cuda_driver_dep] : [collector_dep]
