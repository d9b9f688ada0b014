preload_sources += files('accesses.c', 'nccl_buffers.c')
