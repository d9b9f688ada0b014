common_lib = static_library(
  'common',
  files('claim.c', 'command_line.c', 'dictionary.c', 'duration.c', 'error.c', 'finding.c',
        'heap.c', 'jobs.c', 'libraries.c', 'lines.c', 'locate.c', 'map.c', 'memory.c', 'operators.c',
        'outfile.c', 'permissions.c', 'sort.c', 'vec.c', 'vocabulary.c'),
  include_directories: root_include)
common_dep = declare_dependency(link_with: common_lib, include_directories: root_include,
                                dependencies: [dl_dep, math_dep])
