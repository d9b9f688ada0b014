"""Synchronises through ctypes, which lets go of the GIL. Prints the frames of each call.

With --query it asks instead, which cannot block.
"""

import ctypes
import sys
import threading
import types

code_destructor = ctypes.c_void_p.from_address(id(types.CodeType) + object.__basicsize__ + 32)
first_destructor = code_destructor.value
cuda = ctypes.CDLL("libcuda.so.1")
context = ctypes.c_void_p()
assert cuda.cuInit(0) == 0
assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
call = cuda.cuStreamQuery if "--query" in sys.argv else cuda.cuStreamSynchronize


def frames():
    """Prints its caller's stack as Python itself sees it, and returns the default stream."""
    frame = sys._getframe(1)
    while frame:
        print(frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno, sep="|")
        frame = frame.f_back


def sync():
    assert cuda.cuCtxSetCurrent(context) == 0
    assert call(frames()) == 0


def batches():
    yield sync()
    yield sync()


class Model:
    def __init__(self):
        sorted(batches(), key=lambda batch: sync() or 0)


Model()
for name in ["first.py", "entraîné.py", "模型.py", "😀.py"]:
    eval(compile("\n\nsync()", name, "eval"))


def descend(depth):
    if depth:
        descend(depth - 1)
    sync()


def reuse_addresses():
    """Each code object is freed before the next is made, and differs only in its line."""
    for blank_lines in range(20):
        eval(compile("\n" * blank_lines + "sync()", "<string>", "exec"))


for _ in range(2):
    descend(3)
    descend(2)
reuse_addresses()

# As another profiler might, it puts back the destructor that code objects had at first.
code_destructor.value = first_destructor
reuse_addresses()

thread = threading.Thread(target=sync)
thread.start()
thread.join()
