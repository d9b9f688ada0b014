bench_lib = static_library('bench', 'bench.c', 'repeat.c', dependencies: [check_dep, schema_dep])
bench_dep = declare_dependency(link_with: bench_lib, dependencies: [test_dep, schema_dep])

foreach name : ['queries', 'analysis']
  executable('bench-' + name, name + '.c', dependencies: [bench_dep, sql_dep])
endforeach
