# Each subcommand is defined in the file of its name. --help lists them in this order.
# cli/ has what they share, launch/ runs a program under the collector, and replay/ and view/ have
# more of those subcommands.
subcommands = ['record', 'import', 'query', 'replay', 'report', 'advise', 'check', 'diff', 'timeline',
               'view', 'export', 'snapshot', 'doctor', 'collect', 'execute', 'describe']

command_deps += dependency('libedit', include_type: 'system')
command_deps += [dependency('libevent_extra', version: '>= 2.1'), dependency('libevent_core')]
command_sources = files(
  'main.c',
  'cli/args.c', 'cli/clashes.c', 'cli/findings.c', 'cli/help.c', 'cli/input.c',
  'cli/output.c', 'cli/policy.c', 'cli/progress.c', 'cli/quotes.c',
  'launch/emulator.c', 'launch/launch.c', 'launch/options.c', 'launch/program.c',
  'launch/sentinel.c',
  'replay/print.c', 'replay/what_ifs.c',
  'view/browser.c', 'view/server.c')
listed = []
foreach name : subcommands
  command_sources += files(name + '.c')
  listed += 'X(@0@)'.format(name)
endforeach
configure_file(output: 'subcommands.h', configuration: {'FRS_SUBCOMMANDS(X)': ' '.join(listed)})
