standin_dep = declare_dependency(
  link_with: static_library('standin', 'standin.c', dependencies: [common_dep, check_dep]),
  dependencies: [test_dep, dl_dep])
kernels_dep = declare_dependency(
  link_with: static_library('kernels', 'kernels.c', include_directories: root_include),
  include_directories: root_include, dependencies: [cuda_dep, dl_dep, threads_dep])
standin_dep = declare_dependency(dependencies: [standin_dep, kernels_dep])
libcuda_dep = disabler()
