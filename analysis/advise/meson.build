advise_lib = static_library(
  'advise',
  files('advise.c', 'caveat.c', 'communication.c', 'device.c', 'fix.c', 'host.c', 'print.c',
        'rank_times.c', 'ranks.c', 'sample.c', 'stalls.c', 'trials.c', 'typical.c'),
  dependencies: [explain_dep, output_dep])
advise_dep = declare_dependency(link_with: advise_lib, dependencies: [explain_dep, output_dep])
command_deps += advise_dep
