import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import freshet
import pytest
from conftest import SOURCE, command

PROGRAM = """
import driver, freshet

stream = driver.new_stream()

@freshet.range("inner")
def work(name):
    driver.launch(name, stream)
    return name

assert work("before") == "before"
with freshet.capture():
    with freshet.capture():
        pass
    try:
        with freshet.range("outer"):
            work("a")
            raise KeyError
    except KeyError:
        driver.launch("b", stream)
work("after")
driver.cuda.cuCtxSynchronize()
"""

SUITE = """
import driver, pytest

@pytest.fixture
def stream():
    yield driver.new_stream()
    driver.cuda.cuCtxSynchronize()

@pytest.mark.freshet_no_sync
@pytest.mark.parametrize("syncs", [False, True])
def test_marked(stream, syncs):
    driver.launch("k", stream)
    if syncs:
        driver.cuda.cuStreamSynchronize(stream)

def test_unmarked(stream):
    driver.launch("k", stream)
    driver.cuda.cuStreamSynchronize(stream)
"""


def record(name, text, *words):
    if "without CUDA" in command("--version"):
        pytest.skip("needs the emulator")
    shutil.copy(SOURCE / "tests/gate/programs/driver.py", ".")
    Path(name).write_text(text)
    command("record", "--no-gpu", "-o", "t.db", *words, name)
    return freshet.open("t.db")


def test_a_program_names_its_work_and_opens_its_window():
    trace = record("program.py", PROGRAM, "--cuda-profiler", "--", sys.executable)
    ranges = """SELECT o.name, r.name FROM ops o LEFT JOIN op_ranges ON op_id = o.id
                LEFT JOIN ranges r ON r.id = range_id ORDER BY 1, 2"""
    assert list(trace.query(ranges)) == [("a", "inner"), ("a", "outer"), ("b", None)]
    assert trace.emulated


def test_outside_a_recording_nothing_happens_and_nothing_is_loaded():
    program = "import freshet\nwith freshet.capture(), freshet.range('a'): print(open('/proc/self/maps').read())"
    assert "libfreshet" not in subprocess.check_output([sys.executable, "-c", program], text=True)


def test_a_range_refuses_what_it_could_not_cover():
    with pytest.raises(TypeError, match="generator"):
        freshet.range("a")(lambda: (yield))


def test_only_a_marked_test_that_syncs_is_blamed():
    plugin = [] if os.environ.get("FRESHET_INSTALLED") else ["-p", "pytest_freshet"]
    record("test_one.py", SUITE, "--", sys.executable, "-m", "pytest", "--strict-markers", *plugin)
    (finding,) = json.loads(command("check", "t.db", "--format=json", status=1))["findings"]
    assert finding["rule"] == "host-sync"
    assert "test_marked[True]" in finding["range"]
