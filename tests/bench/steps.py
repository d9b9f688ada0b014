"""A subject for the benchmarks: steps.py torch|driver [--profile] QUESTIONS ANSWERS.

Asked "launch-bound" or "gpu-bound", it answers with the microseconds of one such training step.
"driver" stands in for PyTorch in a rehearsal, and has no profiler.
"""

import ctypes
import importlib.util
import os
import sys
import time

STEPS_AN_ANSWER = {"launch-bound": 30, "gpu-bound": 3}


def training_step(layers, width, batch_size):
    import torch

    parts = [(torch.nn.Linear(width, width, device="cuda"), torch.nn.ReLU()) for _ in range(layers)]
    model = torch.nn.Sequential(*(module for part in parts for module in part))
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-6)
    batch = torch.randn(batch_size, width, device="cuda")

    def step():
        optimiser.zero_grad()
        model(batch).mean().backward()
        optimiser.step()

    step()
    return step


def prepare_torch():
    if not importlib.util.find_spec("torch"):
        print("needs torch")
        sys.exit(77)
    import torch

    steps = {"launch-bound": training_step(24, 64, 16), "gpu-bound": training_step(6, 4096, 1024)}
    profiler = None
    if "--profile" in sys.argv:
        profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
        profiler.start()
    return steps, torch.cuda.synchronize, profiler


def prepare_driver():
    cuda = ctypes.CDLL("libcuda.so.1")
    context, block, size = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_size_t(1 << 20)
    assert not cuda.cuInit(0) and not cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    assert not cuda.cuCtxSetCurrent(context) and not cuda.cuMemAlloc_v2(ctypes.byref(block), size)

    def fill(length):
        return lambda: [cuda.cuMemsetD8Async(block, 1, length, None) for _ in range(20)]

    steps = {"launch-bound": fill(ctypes.c_size_t(4)), "gpu-bound": fill(size)}
    return steps, cuda.cuCtxSynchronize, None


def time_steps(step, synchronize, count):
    # The first takes the GPU over from the other processes.
    step()
    synchronize()
    start = time.perf_counter_ns()
    for _ in range(count):
        step()
    synchronize()
    return (time.perf_counter_ns() - start) / count / 1000


if __name__ == "__main__":
    steps, synchronize, profiler = prepare_torch() if sys.argv[1] == "torch" else prepare_driver()
    with open(sys.argv[-2]) as questions, open(sys.argv[-1], "w") as answers:
        for kind in map(str.strip, questions):
            microseconds = time_steps(steps[kind], synchronize, STEPS_AN_ANSWER[kind])
            print(microseconds, file=answers, flush=True)
    if profiler:
        # Stopping it would take long, and is not what is measured.
        os._exit(0)
