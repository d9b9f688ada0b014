preload_sources += files('nccl.c', 'nvtx.c', 'split.c')
