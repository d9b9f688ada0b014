collector_sources += files('frames.c', 'stacks.c', 'symbols.c')
collector_libs += [dependency('libdw', include_type: 'system'), threads_dep,
                   cc.find_library('iberty', has_headers: 'libiberty/demangle.h')]
