"""Just enough of the CUDA driver, through ctypes, for the programs in this folder."""

import ctypes
import functools

cuda = ctypes.CDLL("libcuda.so.1")
PTX = """.version 7.0
.target sm_70
.address_size 64
.visible .entry NAME(.param .u64 ns)
{
.reg .pred %p;
.reg .b64 %d<4>;
ld.param.u64 %d3, [ns];
mov.u64 %d0, %globaltimer;
again:
mov.u64 %d1, %globaltimer;
sub.u64 %d2, %d1, %d0;
setp.lt.u64 %p, %d2, %d3;
@%p bra again;
ret;
}
"""


def made_by(function, *arguments):
    handle = ctypes.c_void_p()
    assert function(ctypes.byref(handle), *arguments) == 0
    return handle


assert cuda.cuInit(0) == 0
context = made_by(cuda.cuDevicePrimaryCtxRetain, 0)


def attach():
    assert cuda.cuCtxSetCurrent(context) == 0


def new_stream():
    attach()
    return made_by(cuda.cuStreamCreate, 1)


@functools.cache
def kernel(name):
    module = made_by(cuda.cuModuleLoadData, PTX.replace("NAME", name).encode())
    return made_by(cuda.cuModuleGetFunction, module, name.encode())


def launch(name, stream, ns=1000):
    duration = ctypes.c_uint64(ns)
    parameters = (ctypes.c_void_p * 1)(ctypes.addressof(duration))
    assert cuda.cuLaunchKernel(kernel(name), 1, 1, 1, 1, 1, 1, 0, stream, parameters, None) == 0
