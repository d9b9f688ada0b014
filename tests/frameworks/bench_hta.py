"""Freshet beside HolisticTraceAnalysis, from files to answers. It is run only when it is named."""

import contextlib
import gzip
import json
import os
import statistics
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from harness import BUILD, python, run

RANKS = 16
ROUNDS = 5
SPEED_TARGET = 50
MEMORY_TARGET = 10
# What hta_answers.py asks: each device's time and overlap, idle causes, kernels and stragglers.
ANSWERS = """
SELECT (SELECT json_group_array(json_object('idle_ns', idle_ns, 'compute_ns', compute_ns,
                                            'nccl_ns', nccl_ns, 'exposed_nccl_ns', exposed_nccl_ns))
        FROM device_time) AS devices,
       (SELECT json_group_array(json_array(device_id, cause, name, idle_ns)) FROM idle_causes),
       (SELECT json_group_array(json_array(name, ops, total_ns)) FROM kernel_time),
       (SELECT json_group_array(json_array(rank, wait_ns))
        FROM (SELECT rank, sum(wait_ns) AS wait_ns FROM collectives GROUP BY rank))
"""


def write_ranks(folder, suffix):
    if "FRESHET_TRACES" not in os.environ:
        pytest.skip("FRESHET_TRACES is not set")
    packed = Path(os.environ["FRESHET_TRACES"], "kineto/a100_nccl.json.gz").read_bytes()
    text = gzip.decompress(packed)
    for rank in range(RANKS):
        own = text.replace(b'"rank": 0', b'"rank": %d' % rank, 1)
        (folder / f"{rank}{suffix}").write_bytes(gzip.compress(own, 6) if "gz" in suffix else own)


def seconds(command):
    """The median of as many runs as take two seconds, since one short run is mostly noise."""
    times = []
    while sum(times) < 2:
        start = time.monotonic()
        run(*command)
        times.append(time.monotonic() - start)
    return statistics.median(times)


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
    query = [BUILD / "freshet", "query", folder, ANSWERS, "--format=json"]

    theirs, *ours = zip(*[[seconds(each) for each in (hta, query, report)] for _ in range(ROUNDS)])
    their_bytes = peak_bytes(hta)
    for name, command, own in zip(["the same answers", "a whole report"], [query, report], ours):
        print(f"\n{RANKS} files of {suffix}, {name}")
        show("time", theirs, own, "s", SPEED_TARGET)
        show("memory", [their_bytes / 1e6], [peak_bytes(command) / 1e6], "MB", MEMORY_TARGET)

    # HTA rounds each op to whole microseconds, inwards.
    answers = json.loads((tmp_path / "answers.json").read_text())
    devices = json.loads(json.loads(run(*query).stdout)[0]["devices"])
    for device in devices:
        device["hidden_share"] = 1 - device["exposed_nccl_ns"] / device["nccl_ns"]
    for name, values in answers.items():
        print(f"{name}: HTA {values[0]:.4g}, Freshet {devices[0][name]:.4g}")
        assert [device[name] for device in devices] == pytest.approx(values, rel=0.05)
