"""A client written with NVIDIA's cuda-bindings. Its argument is a file of PTX."""

import ctypes
import sys

from cuda.bindings import driver as cu


def ok(outcome):
    assert outcome[0] == cu.CUresult.CUDA_SUCCESS, outcome[0]
    return outcome[-1]


def launch(grid, stream):
    ok(cu.cuLaunchKernel(kernel, grid, 1, 1, 32, 1, 1, 0, stream, 0, 0))


ok(cu.cuInit(0))
ok(cu.cuCtxSetCurrent(ok(cu.cuDevicePrimaryCtxRetain(ok(cu.cuDeviceGet(0))))))
with open(sys.argv[1], "rb") as file:
    module = ok(cu.cuModuleLoadData(file.read() + b"\0"))
kernel = ok(cu.cuModuleGetFunction(module, b"test_empty"))
upload, compute = (ok(cu.cuStreamCreate(1)) for _ in range(2))
uploaded = ok(cu.cuEventCreate(2))
device = ok(cu.cuMemAlloc(1024))
pinned = ok(cu.cuMemAllocHost(1024))
ctypes.memset(pinned, 0, 1024)

ok(cu.cuMemcpyHtoDAsync(device, pinned, 1024, upload))
ok(cu.cuEventRecord(uploaded, upload))
ok(cu.cuStreamWaitEvent(compute, uploaded, 0))
launch(1, compute)

ok(cu.cuStreamBeginCapture(compute, cu.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL))
launch(2, compute)
launch(3, compute)
graph = ok(cu.cuGraphInstantiate(ok(cu.cuStreamEndCapture(compute)), 0))
ok(cu.cuGraphLaunch(graph, compute))
ok(cu.cuCtxSynchronize())
