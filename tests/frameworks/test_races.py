"""Races between kernels, in programs that use PyTorch's streams right and wrong."""

import json
import shutil
import sysconfig
from collections import defaultdict

import pytest
from harness import PROGRAMS, ROOT, Trace, findings, freshet, line_of, python, run


def record_idioms(folder, *arguments):
    cache = {
        "TORCHINDUCTOR_CACHE_DIR": str(folder),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
    }
    command = python("idioms.py", *arguments)
    return Trace(folder / "t.db", command, devices=2, env=cache)


def races_by_idiom(trace):
    races = defaultdict(list)
    for finding in findings("check", trace.path, "--rule=race", status=1):
        races[(finding["range"] or "").split(" > ")[0]].append(finding)
    return races


def verdicts(trace):
    """Whether each way of each idiom has an error, from Freshet and from the sanitizer."""
    races = races_by_idiom(trace)
    return {
        name: (any(race["severity"] == "error" for race in races[name]), sanitizer)
        for name, sanitizer in map(json.loads, trace.stdout.splitlines())
    }


def test_every_wrong_idiom_has_an_error_and_no_right_one_has_a_finding(tmp_path):
    trace = record_idioms(tmp_path)
    wrong = {name for name in verdicts(trace) if name.endswith("wrong")}
    assert {name for name, (has_error, _) in verdicts(trace).items() if has_error} == wrong
    assert set(races_by_idiom(trace)) == wrong
    answer = json.loads(freshet("check", trace.path, "--format=json", status=1).stdout)
    assert answer["accesses"]["unknown"] == 0
    assert_findings_name_the_lines_and_the_fix(races_by_idiom(trace))


def assert_findings_name_the_lines_and_the_fix(races):
    (race,) = races["result_comes_back_from_a_side_stream wrong"]
    for comment in "# allocates x", "# writes x", "# reads x":
        assert f"idioms.py:{line_of('idioms.py', comment)}" in json.dumps(race)
    assert "aten::add_" in race["message"]
    assert "aten::sum" in race["message"]
    assert "wait_stream" in race["fix"]

    (race,) = races["tensor_is_freed_early wrong"]
    assert f"idioms.py:{line_of('idioms.py', '# uses the freed tensor')}" in json.dumps(race)
    assert "record_stream" in race["fix"]


def test_python_reading_a_download_warns_and_the_allocator_reusing_one_does_not(record):
    trace = record(python("pinned.py"))
    races = findings("check", trace.path, "--rule=race", status=0)
    assert {race["range"]: race["severity"] for race in races} == {
        "tolist False": "warning",
        "numpy False": "warning",
    }
    assert f"pinned.py:{line_of('pinned.py', '# reads')}" in races[0]["fix"]

    (sync,) = findings("check", trace.path, "--rule=host-sync", "--range=scaled", status=1)
    assert "inside torch/amp/grad_scaler.py:" in sync["message"]
    assert "fused=True" in sync["fix"]
    waiver = "--waive=host-sync,site=*grad_scaler.py:*"
    findings("check", trace.path, "--rule=host-sync", "--range=scaled", waiver, status=0)


def test_pytorch_keeps_its_fields_where_the_tracer_reads_them():
    headers = f"{sysconfig.get_path('platlib')}/torch/include"
    run(
        shutil.which("g++") or pytest.skip("needs g++"),
        *["-std=c++20", "-w", "-DNDEBUG", "-fno-access-control", "-fsyntax-only"],
        *(f"-I{folder}" for folder in (ROOT, headers, f"{headers}/torch/csrc/api/include")),
        PROGRAMS / "layout.cpp",
    )
