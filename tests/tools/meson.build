foreach name : ['command_line', 'manual']
  test(name, executable('test-' + name, name + '.c', dependencies: sample_dep),
       suite: 'tools', kwargs: tap)
endforeach
