foreach name : ['spelled', 'real']
  program = executable('test-steps-' + name, name + '.c', dependencies: [sketch_dep, schedule_dep])
  test('steps-' + name, program, depends: command, kwargs: tap,
       suite: name == 'real' ? 'steps' : ['steps', 'asan'])
endforeach
