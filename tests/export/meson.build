foreach name : ['sqlite', 'chrome']
  test('export-' + name,
       executable('test-export-' + name, name + '.c', 'traces.c', dependencies: samples_dep),
       depends: command, suite: ['export', 'asan'], kwargs: tap)
endforeach
