# The tests of pandas, Polars, DuckDB, Dask and the notebook are skipped without those; .ci/run has them.
test('python-package', find_program('sh'),
     args: ['-c', 'python3 -c "import pytest" || exit 77; exec python3 -m pytest -p no:cacheprovider "$0"',
            meson.current_source_dir()],
     env: {'FRESHET_BUILD': meson.project_build_root(), 'PYTHONDONTWRITEBYTECODE': '1'},
     depends: [command, demo, preload, python_library, emulator_libraries], suite: 'python',
     timeout: 600, priority: 5)
