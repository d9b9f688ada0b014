foreach name : ['arguments', 'containers', 'outfile']
  test(name, executable('test-' + name, name + '.c', dependencies: test_dep),
       suite: ['common', 'asan'], kwargs: tap)
endforeach
test('jobs', executable('test-jobs', 'jobs.c', dependencies: test_dep),
     suite: ['common', 'asan', 'tsan'], kwargs: tap)
