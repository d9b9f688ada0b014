support_lib = static_library(
  'support', files('support/files.c', 'support/main.c', 'support/programs.c'),
  c_args: '-DFRS_SOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  dependencies: [common_dep, check_dep])
test_dep = declare_dependency(link_whole: support_lib,
                              dependencies: [common_dep, check_dep, threads_dep])

# Every test program speaks TAP. Those that are also in the suite "asan" or "tsan" run again under
# that sanitizer in CI.
tap = {'protocol': 'tap', 'timeout': 600}

# For configure_file(). Its own "copy" is deprecated, and the successor needs Meson 0.64.
copied = {'output': '@PLAINNAME@', 'command': ['cp', '@INPUT@', '@OUTPUT@']}

foreach folder : ['emulator', 'sketch', 'common', 'schema', 'runtime', 'import', 'tracer', 'cupti',
                  'graph', 'steps', 'predict', 'replay',
                  'analysis', 'gate', 'export', 'pages', 'tools', 'gpu', 'bench',
                  'fuzz', 'faults', 'python']
  subdir(folder)
endforeach
