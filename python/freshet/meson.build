package_files = ['__init__.py', '__main__.py', '_commands.py', '_errors.py', '_html.py', '_job.py',
                 '_native.py', '_program.py', '_query.py', '_rows.py', '_tables.py', '_trace.py', 'py.typed']
# With these copies, PYTHONPATH=build/python makes a build importable.
foreach name : package_files
  configure_file(input: name, output: '@PLAINNAME@', command: ['cp', '@INPUT@', '@OUTPUT@'])
endforeach
if is_wheel
  python.install_sources(package_files, subdir: 'freshet', pure: false)
endif
