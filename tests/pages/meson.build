foreach name : ['pages', 'view']
  test(name, find_program('python3'), args: ['-B', files('test_' + name + '.py')], depends: command,
       env: {'FRESHET_BUILD': meson.project_build_root()}, suite: 'pages', timeout: 600)
endforeach
