foreach name : ['command_line', 'manual', 'install']
  test(name, executable('test-' + name, name + '.c', dependencies: sample_dep),
       env: library_env, suite: 'tools', kwargs: tap)
endforeach
