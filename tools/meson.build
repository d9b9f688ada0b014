# Each subcommand is defined in the file of its name. --help lists them in this order.
subcommands = ['record', 'import', 'query', 'replay', 'report', 'check', 'diff', 'timeline',
               'export', 'snapshot', 'doctor', 'collect', 'execute', 'describe']

command_deps += dependency('libedit', include_type: 'system')
command_sources = files(
  'args.c', 'baseline.c', 'comparison.c', 'findings.c', 'help.c', 'input.c', 'launch.c', 'main.c',
  'output.c', 'progress.c', 'runs.c', 'selection.c', 'statements.c', 'verdict.c')
listed = []
foreach name : subcommands
  command_sources += files(name + '.c')
  listed += 'X(@0@)'.format(name)
endforeach
configure_file(output: 'subcommands.h', configuration: {'FRS_SUBCOMMANDS(X)': ' '.join(listed)})
