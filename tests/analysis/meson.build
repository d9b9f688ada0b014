scene_lib = static_library('scene', 'scene.c', dependencies: [check_dep, schema_dep])
scene_dep = declare_dependency(link_with: scene_lib, dependencies: [test_dep, schema_dep])

foreach name : ['text', 'tables', 'query', 'views', 'report', 'timeline']
  test(name, executable('test-' + name, name + '.c',
                        dependencies: [scene_dep, sample_dep, sql_dep, output_dep, json_dep]),
       suite: ['analysis', 'asan'], kwargs: tap)
endforeach
test('analysis-real', executable('test-real', 'real.c', dependencies: test_dep),
     suite: 'analysis', kwargs: tap)
