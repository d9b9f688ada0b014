# Hand-made traces, for any suite: row by row, or from a line of words.
sketch_lib = static_library('sketch', files('script.c', 'sketch.c'),
                            dependencies: [common_dep, check_dep])
sketch_dep = declare_dependency(link_with: sketch_lib, dependencies: [test_dep, schema_dep])
