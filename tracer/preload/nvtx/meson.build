preload_sources += files('nccl.c', 'nvtx.c', 'real_nccl.c', 'split.c')
