results_lib = static_library('results', 'results.c', dependencies: [common_dep, check_dep, json_dep])
foreach name : ['advise', 'model', 'pairs', 'what_ifs']
  program = executable('test-predict-' + name, name + '.c', link_with: results_lib,
                       dependencies: [sketch_dep, json_dep, math_dep])
  test('predict-' + name, program, depends: command, kwargs: tap,
       suite: name == 'pairs' ? 'predict' : ['predict', 'asan'])
endforeach
