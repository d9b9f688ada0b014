"""Synchronises through ctypes, which lets go of the GIL. Prints the frames of each call."""

import ctypes
import sys
import threading

cuda = ctypes.CDLL("libcuda.so.1")
context = ctypes.c_void_p()
assert cuda.cuInit(0) == 0
assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0


def frames():
    """Prints its caller's stack as Python itself sees it, and returns the default stream."""
    frame = sys._getframe(1)
    while frame:
        print(frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno, sep="|")
        frame = frame.f_back


def sync():
    assert cuda.cuCtxSetCurrent(context) == 0
    assert cuda.cuStreamSynchronize(frames()) == 0


def batches():
    yield sync()
    yield sync()


class Model:
    def __init__(self):
        sorted(batches(), key=lambda batch: sync() or 0)


Model()
for name in ["first.py", "entraîné.py", "模型.py", "😀.py"]:
    eval(compile("\n\nsync()", name, "eval"))
thread = threading.Thread(target=sync)
thread.start()
thread.join()
