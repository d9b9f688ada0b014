gate_test_deps = [test_dep, programs_dep, declare_dependency(
  link_with: static_library('script', 'script.c', dependencies: [common_dep, check_dep]))]
foreach name : ['check', 'policy', 'diff', 'random']
  test('gate-' + name, executable('test-' + name, name + '.c', dependencies: gate_test_deps),
       depends: command, suite: name == 'random' ? 'gate' : ['gate', 'asan'], kwargs: tap)
endforeach
