# Each subcommand is defined in the file of its name. --help lists them in this order.
subcommands = ['record', 'import', 'query', 'replay', 'report', 'check', 'diff', 'timeline',
               'export', 'snapshot', 'doctor', 'collect', 'execute', 'describe']

command_deps += dependency('libedit', include_type: 'system')
command_sources = files('args.c', 'help.c', 'main.c', 'statements.c')
listed = []
foreach name : subcommands
  if fs.exists(name + '.c')
    command_sources += files(name + '.c')
    listed += 'X(@0@)'.format(name)
  endif
endforeach
foreach name : ['input', 'progress', 'prompt', 'launch', 'findings', 'selection', 'comparison',
                'runs', 'verdict', 'baseline']
  if fs.exists(name + '.c')
    command_sources += files(name + '.c')
  endif
endforeach
configure_file(output: 'subcommands.h', configuration: {'FRS_SUBCOMMANDS(X)': ' '.join(listed)})
