preload_sources += files('attach.c', 'backward.c')
