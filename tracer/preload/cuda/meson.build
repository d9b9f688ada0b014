preload_sources += files(
  'activity.c', 'buffers.c', 'calls.c', 'capture.c', 'describe.c', 'find.c', 'functions.c',
  'graphs.c', 'guard.c', 'inject.c', 'library.c', 'lookup.c', 'nested.c', 'op_accesses.c',
  'owners.c', 'primary.c', 'records.c', 'tags.c', 'topology.c')
preload_libs += [cuda_dep, dl_dep, threads_dep]
