conformance_sources = files('cpu.c', 'devices.c', 'fixture.c', 'graphs.c', 'ordering.c', 'random.c',
                            'work.c')
if have_cuda
  conformance_sources += files('native.c')
endif
test('conformance',
     executable('test-conformance', conformance_sources,
                dependencies: [freshet_dep, standin_dep, cuda_driver_dep]),
     suite: ['runtime', 'gpu', 'asan', 'tsan'], kwargs: tap)
