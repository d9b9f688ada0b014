preload_sources += files('attach.c', 'backward.c', 'hooks.c', 'operator_kinds.c', 'tensors.c')
