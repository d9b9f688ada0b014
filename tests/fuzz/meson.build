# The targets run the command in their own process, so they take it with main() renamed.
command_objects = []
foreach source : command_sources
  command_objects += fs.name(source) == 'main.c' ? [] : command.extract_objects(source)
endforeach
callable_command_lib = static_library(
  'callable-command', '../../tools/main.c', objects: command_objects,
  c_args: ['-Dmain=frs_command_main', '-Wno-missing-prototypes'],
  dependencies: [common_dep, output_dep])
fuzz_dep = declare_dependency(
  link_with: [static_library('fuzz', 'chunk.c', 'fuzz.c', 'graph.c', 'import.c', 'ring.c', 'rows.c',
                             dependencies: [common_dep, schema_dep, freshet_dep]),
              callable_command_lib],
  dependencies: [common_dep, command_deps])

test('fuzz', executable('test-fuzz', 'quick.c', dependencies: [test_dep, fuzz_dep]),
     suite: ['fuzz', 'asan'], kwargs: tap)

# For the script "run", which sets up a build with clang.
executable('libfuzzer', 'libfuzzer.c', dependencies: fuzz_dep, link_args: '-fsanitize=fuzzer',
           build_by_default: false)
