preload_sources += files('capture.c', 'python.c')
