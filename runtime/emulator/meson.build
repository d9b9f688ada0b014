driver_sources = files(
  'driver/binary.c',
  'driver/call.c', 'driver/capture.c', 'driver/context.c', 'driver/copy.c', 'driver/device.c',
  'driver/event.c', 'driver/exec.c', 'driver/function.c', 'driver/graph.c',
  'driver/handle.c', 'driver/launch.c', 'driver/library.c',
  'driver/memory.c', 'driver/module.c', 'driver/objects.c',
  'driver/pool.c', 'driver/refusals.c', 'driver/report.c', 'driver/schedule.c', 'driver/storage.c',
  'driver/stream.c', 'driver/value.c', 'driver/virtual.c')
driver_headers = custom_target(
  input: 'driver/headers.h', output: 'headers.i', capture: true,
  command: [cc.cmd_array(), cuda_args, '-E', '-P', '@INPUT@'])
driver_entries = custom_target(
  input: ['driver/entries.py', driver_headers, driver_sources], output: 'entries.c', capture: true,
  command: [find_program('python3'), '@INPUT@'])

# Their threads outlive any dlclose, and cuGetProcAddress must get past interposed symbols.
library_flags = ['-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions']
library_options = {'dependencies': [common_dep, cuda_dep, threads_dep, math_dep],
                   'implicit_include_directories': false, 'install': true,
                   'install_dir': library_folder / 'freshet/emulator'}
emulator_cuda = shared_library(
  'cuda', driver_sources, driver_entries, 'ptx/compute.c', 'ptx/parse.c', 'ptx/run.c',
  soversion: 1, link_args: library_flags, kwargs: library_options)
emulator_libraries = [emulator_cuda]

# Each is [name, major version, header, list of functions, sources].
libraries = [
  ['cupti', 13, 'cupti/parts.h', 'cupti/functions.txt', ['cupti/activity.c', 'cupti/callbacks.c']],
  ['cudnn', 9, 'cudnn/cudnn.h', 'cudnn/functions.txt',
   ['cudnn/backend.c', 'cudnn/cudnn.c', 'cudnn/rnn.c']],
  ['nvidia-ml', 1, 'nvml/nvml.h', 'nvml/functions.txt', []],
  ['nccl', 2, 'nccl/nccl.h', 'nccl/functions.txt',
   ['nccl/communicator.c', 'nccl/group.c', 'nccl/kernel.c', 'nccl/ranges.c', 'nccl/room.c']]]
foreach major : [12, 13]
  libraries += [
    ['cudart', major, 'cudart/cudart.h', 'cudart/functions.txt',
     ['cudart/device.c', 'cudart/entries.c', 'cudart/errors.c', 'cudart/graphs.c',
      'cudart/kernels.c', 'cudart/memory.c', 'cudart/ordered.c', 'cudart/registry.c']],
    ['cublas', major, 'cublas/cublas.h', 'cublas/functions.txt', ['cublas/cublas.c']],
    ['cublasLt', major, 'cublas/cublas.h', 'cublas/lt.txt', ['cublas/lt.c']]]
endforeach

emulated = {}
foreach library : libraries
  name = library[0]
  soname = 'lib@0@.so.@1@'.format(name, library[1])
  c_args = ['-DMAJOR=@0@'.format(library[1])]
  listed = custom_target(
    input: ['exports.py', library[3]], output: soname + '.c', capture: true,
    command: [find_program('python3'), '@INPUT@', 'runtime/emulator' / library[2]])
  per_thread = name != 'cudart' ? [] : static_library(
    soname + '-per-thread', 'cudart/ordered.c', dependencies: [common_dep, cuda_dep],
    c_args: c_args + '-DCUDA_API_PER_THREAD_DEFAULT_STREAM')
  # Meson wants the two majors of a library to have different names, so one takes the prefix in.
  prefix = library[1] == 12 ? ['', 'lib'] : ['lib', '']
  # Each symbol has the soname as its version, where NVIDIA's library has.
  emulated += {soname: shared_library(
    prefix[1] + name + '.so', listed, library[4], name_prefix: prefix[0],
    name_suffix: library[1].to_string(), c_args: c_args,
    link_args: library_flags + (name in ['nccl', 'nvidia-ml'] ? [] : ['-Wl,--default-symver']),
    link_with: emulator_cuda, link_whole: per_thread, install_rpath: '$ORIGIN',
    kwargs: library_options)}
  emulator_libraries += emulated[soname]
endforeach
emulator_libraries += shared_library(
  'freshet-torch', 'torch/allocator.c', 'torch/integers.c', 'torch/symbols.c',
  link_args: library_flags, link_with: emulator_cuda, install_rpath: '$ORIGIN', kwargs: library_options)
emulator_cupti = emulated['libcupti.so.13']
