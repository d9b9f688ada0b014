import json
import os
import shutil
import subprocess
import sys
import tempfile

import freshet
import pytest
from conftest import SOURCE, command, write_profile


def test_the_methods_give_the_commands_json(demo):
    trace = freshet.open(demo)
    assert trace.report(top=1) == json.loads(command("report", demo, "--top=1", "--format=json"))
    assert trace.advise() == json.loads(command("advise", demo, "--format=json"))
    assert trace.check(rule=["race", "hang"]).passed
    what_if = ("--device=sim", "--scale=*=2", "--scale-host=0.5", "--format=json")
    assert trace.replay(device="sim", scale={"*": 2}, scale_host=0.5) == json.loads(
        command("replay", demo, *what_if)
    )
    with pytest.raises(freshet.Error, match="no option --tpo"):
        trace.report(tpo=1)


def test_jobs_change_no_answer():
    trace = freshet.open(*(write_profile(f"{r}.json", "abc" * 4, r) for r in range(3)), jobs=2)
    assert freshet.open(trace.path, jobs=2).path == trace.path
    assert trace.report(jobs=1) == trace.report(jobs=3)
    answers = [freshet.open(trace.path).query("SELECT * FROM idle", jobs=n) for n in (1, 3)]
    assert list(answers[0]) == list(answers[1]) != []
    for refused in (lambda: trace.query("SELECT 1", jobs=0), lambda: trace.check(jobs=0)):
        with pytest.raises(freshet.Error, match="jobs"):
            refused()


def test_a_finding_is_a_result_and_no_exception():
    base = freshet.open(write_profile("base.json", "abc" * 4))
    result = freshet.diff(base, write_profile("-new.json", "abc" * 4, syncs=True))
    assert (result.status, result.passed, result["verdict"]) == (1, False, "fail")
    assert result["findings"][0]["rule"] == "new-sync"
    assert freshet.diff(base, base).passed


def test_what_is_imported_lasts_as_long_as_its_trace(tmp_path, monkeypatch):
    for folder in ("job", "100%p"):
        os.mkdir(folder)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "100%p"))
    for rank in range(2):
        write_profile(f"job/{rank}.json", "ab", rank)
    for inputs in (
        ["job"],
        ["job/1.json", "job/0.json"],
        [shutil.make_archive("job", "zip", "job")],
    ):
        with freshet.open(*inputs) as trace:
            assert list(trace.query("SELECT rank FROM processes")) == [(0,), (1,)]
        assert os.listdir("100%p") == []


def test_a_loss_is_a_warning_and_no_trace_an_error():
    os.truncate(write_profile("cut.json", "abc"), 500)
    with pytest.warns(freshet.TraceWarning, match="cut off"):
        assert freshet.open("cut.json").may_lack_work
    with pytest.raises(freshet.Error, match="absent.db: No such file"):
        freshet.open("absent.db")
    with pytest.raises(freshet.Error, match="not a trace"):
        freshet.open(__file__)


def test_the_launcher_passes_on_nothing_of_pythons():
    program = ["sh", "-c", "grep SigIgn /proc/self/status; echo ${LC_CTYPE-none}"]
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    arguments = ["record", "-fo", "t.db", "--", *program]
    launched = [sys.executable, "-m", "freshet", *arguments]
    native = [freshet._native.locate("freshet"), *arguments]
    assert subprocess.check_output(launched, env=environment) == subprocess.check_output(
        native, env=environment
    )


def test_the_example_notebook_runs(tmp_path):
    for name in ("ipykernel", "pandas", "pyarrow"):
        pytest.importorskip(name)
    nbclient, nbformat = map(pytest.importorskip, ("nbclient", "nbformat"))
    from jupyter_client.manager import AsyncKernelManager

    notebook = nbformat.read(SOURCE / "examples/explore.ipynb", as_version=4)
    kernel = AsyncKernelManager(transport="ipc", ip="kernel")
    nbclient.NotebookClient(notebook, km=kernel).execute(cleanup_kc=True)
    shown = [
        kind
        for cell in notebook.cells
        for out in cell.get("outputs", [])
        for kind in out.get("data", [])
    ]
    assert shown.count("text/html") >= 3 and "image/svg+xml" in shown


def test_a_failed_gate_is_false_and_a_replaced_file_is_not_judged():
    command("import", write_profile("a.json", "abababab", syncs=True), "-o", "run.db")
    trace = freshet.open("run.db")
    assert not trace.check(sql="any=SELECT 1")
    command("import", write_profile("b.json", "ab"), "-f", "-o", "run.db")
    assert list(trace.query("SELECT count(*) FROM ops")) == [(8,)]
    with pytest.raises(freshet.Error, match="replaced"):
        trace.check()
    assert freshet.open("run.db").check()
