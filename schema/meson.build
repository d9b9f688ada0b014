# For code that reads traces without minding which SQLite does it.
schema_headers_dep = common_dep

iberty_dep = cc.find_library('iberty', has_headers: 'libiberty/demangle.h')
names_lib = static_library('names', 'names.c', dependencies: [common_dep, iberty_dep])
names_dep = declare_dependency(link_with: names_lib, dependencies: [common_dep, iberty_dep])

chunk_deps = [common_dep, threads_dep, zstd_dep, zlib_dep]
chunk_lib = static_library(
  'chunk',
  files('rows.c', 'chunk/builder.c', 'chunk/bytes.c', 'chunk/chunk.c', 'chunk/head.c',
        'chunk/deltas.c', 'chunk/series.c'),
  # The codec's loops are written to be vectorised, which GCC leaves to -O3.
  c_args: get_option('optimization') == '2' ? ['-O3'] : [],
  dependencies: chunk_deps)

reader_sources = files('database.c', 'untrusted.c', 'read/cache.c', 'read/cursor.c', 'read/load.c',
                       'read/nesting.c', 'read/processes.c', 'read/scan.c', 'read/split.c',
                       'read/trace.c', 'read/windows.c')
writer_sources = files('write/chunks.c', 'write/log.c', 'write/texts.c', 'write/totals.c', 'write/writer.c')

schema_lib = static_library('schema', reader_sources, writer_sources, link_with: chunk_lib,
                            dependencies: [chunk_deps, sqlite_dep])
schema_dep = declare_dependency(link_with: [schema_lib, chunk_lib],
                                dependencies: [chunk_deps, sqlite_dep])
command_deps += schema_dep

# The extension links no SQLite: it calls the one that loaded it.
hosted_sqlite_dep = declare_dependency(
  compile_args: '-DFRS_SQLITE_EXTENSION',
  dependencies: sqlite_dep.partial_dependency(compile_args: true, includes: true))
hosted_reader_lib = static_library('hosted-reader', reader_sources, link_with: chunk_lib,
                                   dependencies: [chunk_deps, hosted_sqlite_dep])
hosted_reader_dep = declare_dependency(link_with: [hosted_reader_lib, chunk_lib],
                                       dependencies: [chunk_deps, hosted_sqlite_dep])
