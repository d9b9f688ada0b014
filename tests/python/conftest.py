"""The Python package as a build has it. With FRESHET_INSTALLED=1, as pip has installed it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2]
BUILD = Path(os.environ.get("FRESHET_BUILD", SOURCE / "build")).absolute()
if not os.environ.get("FRESHET_INSTALLED"):
    sys.path.insert(0, str(BUILD / "python"))
    os.environ["PYTHONPATH"] = f"{BUILD / 'python'}:{SOURCE / 'python'}"
    os.environ["PATH"] = f"{BUILD}:{os.environ['PATH']}"


def command(*words, status=0):
    done = subprocess.run(
        ["freshet", *map(str, words)], capture_output=True, text=True, check=False
    )
    assert done.returncode == status, done.stderr + done.stdout
    return done.stdout


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "demo.db"
    command(
        "record", "-o", path, "--", shutil.which("freshet-demo"), "--device=cpu", "--iterations=4"
    )
    return path


def write_profile(path, names, rank=0, syncs=False):
    events = []
    for number, name in enumerate(names, 1):
        ids = {"correlation": number, "device": 0, "context": 1, "stream": 20}
        host = {"ph": "X", "cat": "cuda_runtime", "pid": 400 + (rank or 0), "tid": 1, "dur": 5}
        events += [
            host | {"name": "cudaLaunchKernel", "ts": 100 * number, "args": ids},
            host | {"cat": "kernel", "name": name, "pid": 0, "ts": 100 * number + 10, "args": ids},
        ]
        if syncs:
            events += [host | {"name": "cudaDeviceSynchronize", "ts": 100 * number + 12}]
    Path(path).write_text(json.dumps({"distributedInfo": {"rank": rank}, "traceEvents": events}))
    return path
