results_lib = static_library('results', 'job.c', 'results.c',
                             dependencies: [common_dep, check_dep, json_dep])
foreach name : ['advise', 'large', 'model', 'pairs', 'what_ifs']
  program = executable('test-predict-' + name, name + '.c', link_with: results_lib,
                       dependencies: [sketch_dep, json_dep, math_dep])
  test('predict-' + name, program, depends: command, kwargs: tap,
       suite: name in ['large', 'pairs'] ? 'predict' : ['predict', 'asan'])
endforeach
