foreach name : ['text', 'tables', 'query', 'views', 'report', 'timeline', 'help']
  test(name, executable('test-' + name, name + '.c',
                        dependencies: [sketch_dep, sample_dep, sql_dep, output_dep, json_dep]),
       depends: command, suite: ['analysis', 'asan'], kwargs: tap)
endforeach
test('analysis-real', executable('test-real', 'real.c', dependencies: test_dep),
     suite: 'analysis', kwargs: tap)
test('processes', executable('test-processes', 'processes.c', dependencies: [sketch_dep, sql_dep]),
     depends: command, suite: ['analysis', 'asan', 'tsan'], kwargs: tap)
