sql_sources = files('chunked_table.c', 'derived_table.c', 'functions.c', 'sql.c', 'values.c')
sql_deps = [explain_dep, math_dep]

sql_lib = static_library('sql', sql_sources, dependencies: [sql_deps, schema_dep])
sql_dep = declare_dependency(link_with: sql_lib, dependencies: [sql_deps, schema_dep])
command_deps += sql_dep

statements_deps = [sql_dep, output_dep]
statements_lib = static_library('statements', 'statements.c', dependencies: statements_deps)
command_deps += declare_dependency(link_with: statements_lib, dependencies: statements_deps)

hosted_sql_lib = static_library('hosted-sql', sql_sources, 'extension.c',
                                dependencies: [sql_deps, hosted_reader_dep])
# Never unloaded: if loading fails half way, SQLite still calls the destructors that it was given.
extension_deps += declare_dependency(link_whole: hosted_sql_lib,
                                     link_args: ['-Wl,--exclude-libs,libiberty.a', '-Wl,-z,nodelete'],
                                     dependencies: [sql_deps, hosted_reader_dep])
