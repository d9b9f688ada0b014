# The package's own SQLite and libraries stay out of the interpreter's sight.
python_library = shared_library(
  'freshet-python', files('native/arrow.c', 'native/binding.c', 'native/rows.c'),
  dependencies: [sql_dep, output_dep], link_args: '-Wl,--exclude-libs,ALL',
  install: is_wheel, install_dir: library_folder)
subdir('freshet')
if is_wheel
  python.install_sources('pytest_freshet.py', pure: false)
endif
