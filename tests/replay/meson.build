ptxas_folders = []
foreach folder : cuda_folders
  ptxas_folders += folder / '..' / 'bin'
endforeach
ptxas = find_program('ptxas', dirs: ptxas_folders, required: false)
test('ptx', executable('test-ptx', 'ptx.c', dependencies: [test_dep, execute_dep],
                       c_args: '-DFRS_PTXAS="@0@"'.format(ptxas.found() ? ptxas.full_path() : '')),
     suite: 'replay', kwargs: tap)
