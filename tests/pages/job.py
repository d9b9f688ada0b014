"""The command, and PyTorch profiles of a made-up job whose times are known."""

import json
import os
import pathlib
import subprocess
import tempfile
import unittest

FRESHET = str(pathlib.Path(os.environ["FRESHET_BUILD"]).resolve() / "freshet")


def write_profile(
    path, *, steps=8, slow_step=None, slow_load_us=11000, rank=None, syncs=True, mark=""
):
    """A step of 10 ms: 6 ms of loading, an upload of 1 ms at 4 GB/s, and 3 kernels of 900 us.

    `mark` goes into every name.
    """
    events = []
    pid = 100 + (rank or 0)

    def add(category, name, start, duration, **args):
        is_op = category in ("kernel", "gpu_memcpy")
        where = {"pid": 0, "tid": 7} if is_op else {"pid": pid, "tid": pid}
        args |= {"device": 0, "stream": 7} if is_op else {}
        event = {"ph": "X", "cat": category, "name": name, "ts": start, "dur": duration}
        events.append(event | where | {"args": args})

    def launch(api, called, category, name, start, duration, **args):
        link = len(events) + 1
        add("cuda_runtime", api, called, 5, correlation=link)
        add(category, name, start, duration, correlation=link, **args)

    now = 1000
    for step in range(1, steps + 1):
        loading = slow_load_us if step == slow_step else 6000
        add("user_annotation", f"ProfilerStep#{step}", now, loading + 4000)
        add("user_annotation", f"load{mark}", now + 1, loading - 2)
        now += loading
        upload = "Memcpy HtoD (Pinned -> Device)"
        launch("cudaMemcpyAsync", now, "gpu_memcpy", upload, now + 10, 1000, bytes=4_000_000)
        for i in range(3):
            start = now + 1012 + 902 * i
            launch("cudaLaunchKernel", now + 20 + 10 * i, "kernel", f"gemm{i}{mark}", start, 900)
        if syncs:
            add("cuda_runtime", "cudaDeviceSynchronize", now + 60, 3660, correlation=10**6 + step)
        now += 4000
    header = {} if rank is None else {"distributedInfo": {"rank": rank}}
    pathlib.Path(path).write_text(json.dumps(header | {"traceEvents": events}))


class Test(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)

    def freshet(self, *words, status=0):
        run = subprocess.run([FRESHET, *words], capture_output=True, text=True, check=False)
        self.assertEqual(run.returncode, status, run.stderr)
        return run
