# The target "commands" runs the command in its own process, so it takes it with main() renamed.
command_objects = []
foreach source : command_sources
  command_objects += fs.name(source) == 'main.c' ? [] : command.extract_objects(source)
endforeach
callable_command_lib = static_library(
  'callable-command', '../../tools/main.c', objects: command_objects,
  c_args: ['-Dmain=frs_command_main', '-Wno-missing-prototypes'],
  dependencies: [common_dep, output_dep])
commands_dep = declare_dependency(link_with: callable_command_lib, dependencies: command_deps)

# Linked whole, so that the real writer is never taken from its library.
memory_dep = declare_dependency(
  link_whole: static_library('memory', 'memory.c', dependencies: schema_dep))
fuzz_dep = declare_dependency(
  link_with: static_library('fuzz', 'arena.c', 'fuzz.c', 'imported.c', 'rows.c',
                            dependencies: schema_dep),
  dependencies: schema_dep)

foreach name, deps : {'chunk': [],
                      'ring': [memory_dep, collector_dep, have_cuda ? cuda_driver_dep : []],
                      'import-json': [memory_dep, import_dep],
                      'import-sqlite': [memory_dep, import_dep],
                      'graph': [memory_dep, replay_dep, schedule_dep],
                      'commands': [commands_dep]}
  test('fuzz-' + name,
       executable('test-' + name, 'quick.c', name + '.c', dependencies: [test_dep, fuzz_dep, deps]),
       suite: ['fuzz', 'asan'], kwargs: tap)
  # For the script "run", which sets up a build with clang.
  executable('libfuzzer-' + name, 'libfuzzer.c', name + '.c', dependencies: [fuzz_dep, deps],
             link_args: '-fsanitize=fuzzer', build_by_default: false)
endforeach
