# Random programs and their traces, for any suite.
programs_lib = static_library('programs', files('programs.c', 'reference.c'),
                              dependencies: [common_dep, check_dep])
programs_dep = declare_dependency(link_with: programs_lib, dependencies: [sketch_dep, math_dep])

graph_test_deps = [test_dep, programs_dep, schedule_dep]
fixture_lib = static_library('fixture', 'fixture.c', dependencies: [common_dep, check_dep])
# Meson has malloc fill every block, which would count pages that are never used as memory.
unperturbed = {'MALLOC_PERTURB_': '0'}
foreach name : ['inference', 'large', 'random', 'range_names', 'real', 'rules', 'simulator', 'what_ifs', 'wide']
  program = executable('test-graph-' + name, name + '.c', link_with: fixture_lib,
                       dependencies: graph_test_deps)
  test('graph-' + name, program, depends: command, kwargs: tap, env: unperturbed,
       suite: name in ['large', 'real'] ? 'graph' : ['graph', 'asan'])
endforeach
