"""Freshet beside HolisticTraceAnalysis, from files to answers. It is run only when it is named."""

import contextlib
import gzip
import json
import os
import resource
import statistics
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from harness import BUILD, python, run

RANKS = 16
ROUNDS = 3
SPEED_TARGET = 50
MEMORY_TARGET = 10


def write_ranks(folder, suffix):
    if "FRESHET_TRACES" not in os.environ:
        pytest.skip("FRESHET_TRACES is not set")
    packed = Path(os.environ["FRESHET_TRACES"], "kineto/a100_nccl.json.gz").read_bytes()
    text = gzip.decompress(packed)
    for rank in range(RANKS):
        own = text.replace(b'"rank": 0', b'"rank": %d' % rank, 1)
        (folder / f"{rank}{suffix}").write_bytes(gzip.compress(own, 6) if "gz" in suffix else own)


def seconds(command):
    """By the clock, and of CPU."""
    start, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    run(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.monotonic() - start, sum(after[:2]) - sum(before[:2])


def peak_bytes(command):
    """Of a process and its workers together, with shared pages counted once."""
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        time.sleep(0.01)
    assert process.returncode == 0
    return peak


def show(what, theirs, ours, unit, target):
    ratios = sorted(slow / fast for slow, fast in zip(theirs, ours))
    ratio = statistics.median(ratios)
    print(
        f"{what:>8}: HTA {statistics.median(theirs):7.2f} {unit},",
        f"Freshet {statistics.median(ours):6.2f} {unit}:",
        f"{ratio:.1f}x ({ratios[0]:.1f} to {ratios[-1]:.1f});",
        f"at least {target}x: {'met' if ratio >= target else 'MISSED'}",
    )


@pytest.mark.parametrize("suffix", [".json", ".json.gz"])
def test_the_time_and_memory_for_the_same_answers(tmp_path, suffix):
    (folder := tmp_path / "ranks").mkdir()
    write_ranks(folder, suffix)
    hta = python("hta_answers.py", folder, tmp_path / "answers.json")
    report = [BUILD / "freshet", "report", folder, "--whole", f"--top={RANKS}", "--format=json"]

    theirs, ours = zip(*[(seconds(hta), seconds(report)) for _ in range(ROUNDS)])
    print(f"\n{RANKS} files of {suffix}")
    for column, what in enumerate(["time", "CPU time"]):
        show(what, [s[column] for s in theirs], [s[column] for s in ours], "s", SPEED_TARGET)
    show("memory", [peak_bytes(hta) / 1e6], [peak_bytes(report) / 1e6], "MB", MEMORY_TARGET)

    # HTA rounds each op to whole microseconds, inwards.
    answers = json.loads((tmp_path / "answers.json").read_text())
    devices = json.loads(run(*report).stdout)["devices"]
    for device in devices:
        device["hidden_share"] = 1 - device["exposed_nccl_ns"] / device["nccl_ns"]
    for name, values in answers.items():
        print(f"{name}: HTA {values[0]:.4g}, Freshet {devices[0][name]:.4g}")
        assert [device[name] for device in devices] == pytest.approx(values, rel=0.05)
