"""Other people's models and PyTorch's own ways of running them, all unchanged."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from harness import PROGRAMS, ROOT, findings, freshet, line_of, python, torchrun


def assert_whole(trace):
    assert trace.value("SELECT value FROM meta WHERE key = 'complete'") == 1
    assert trace.rows("SELECT message FROM notes WHERE kind = 'problem'") == []
    assert "is not emulated" not in trace.stderr
    named = trace.value(
        "SELECT count(DISTINCT op_id) FROM op_ranges JOIN ranges r ON r.id = range_id"
        " WHERE r.kind = 'operator'"
    )
    assert named >= 0.99 * trace.value("SELECT count(*) FROM ops") > 0
    assert findings("check", trace.path, "--rule=race", status=0) == []


def assert_steps(trace, *loops):
    """Each process's loops have so many steps, also once the program's annotations are gone."""
    bare = trace.path.with_suffix(".bare")
    freshet("export", trace.path, "--to=sqlite", "-o", bare)
    with closing(sqlite3.connect(bare)) as plain, plain:
        plain.execute("DELETE FROM ranges WHERE kind <> 'operator'")
    sql = "SELECT count(*) FROM steps GROUP BY process_id, loop"
    for path in trace.path, bare:
        assert freshet("query", path, sql, "--format=csv").stdout.split()[1:] == [*map(str, loops)]


def count_in(trace, range_name, glob="*"):
    return trace.value(
        "SELECT count(*) FROM ops o JOIN op_ranges ON op_id = o.id JOIN ranges r ON r.id = range_id"
        f" WHERE r.name = '{range_name}' AND o.kind = 'kernel' AND o.name GLOB '{glob}'"
    )


def with_a_sync(program):
    """A copy of the program that reads a value back at the start of its last range."""
    source = (PROGRAMS / program).read_text()
    *_, last = re.finditer(r"^( +)with torch.cuda.nvtx.range.*\n", source, re.MULTILINE)
    flaw = f"{last[1]}    torch.ones(1, device='cuda').item()  # planted\n"
    copy = Path("flawed.py").resolve()
    copy.write_text(source[: last.end()] + flaw + source[last.end() :])
    return copy


def assert_check_tells_apart(sound, flawed):
    freshet("check", sound.path)
    found = findings("check", flawed.path, status=1)
    sites = {f["site"].split(" in ")[0] for f in found if f["severity"] != "note"}
    copy = Path("flawed.py").resolve()
    assert sites == {f"{copy}:{line_of(copy, '# planted')}"}


@pytest.mark.parametrize(
    "program", ["perceptron.py", ROOT / "examples/train.py"], ids=["mlp", "own"]
)
def test_check_passes_plain_training_but_for_a_planted_sync(record, program):
    assert_check_tells_apart(record(python(program)), record(python(with_a_sync(program))))


def test_resnet_18_with_cudnn_under_autocast(record):
    trace = record(python("resnet.py"))
    assert_whole(trace)
    # Three steps of 20 convolutions. The images need no gradient.
    assert count_in(trace, "step", "cudnnConvolutionForward") == 3 * 20
    assert count_in(trace, "step", "cudnnConvolutionBackwardFilter") == 3 * 20
    assert count_in(trace, "step", "cudnnConvolutionBackwardData") == 3 * 19
    assert_steps(trace, 3)


def test_gpt_2_trains_and_generates(record):
    trace = record(python("gpt2.py"))
    assert_whole(trace)
    assert count_in(trace, "step", "*nll_loss_forward*") == 3
    tokens = int(trace.stdout.removeprefix("new tokens:"))
    assert count_in(trace, "generate", "*ArgMax*") == tokens == 8
    assert_steps(trace, 3, tokens)


def test_a_check_for_nan_is_never_given_a_true_flag(record):
    assert_whole(record(python("checked.py")))


def test_torch_compile(record, tmp_path):
    cache = {
        "TORCHINDUCTOR_CACHE_DIR": str(tmp_path),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
    }
    cold, warm = (record(python("compiled.py"), env=cache) for _ in range(2))
    for trace in cold, warm:
        assert_whole(trace)
        assert count_in(trace, "step", "triton_*gelu*") >= 4
        assert_steps(trace, 4)
    freshet("diff", cold.path, warm.path)
    assert_check_tells_apart(cold, record(python(with_a_sync("compiled.py")), env=cache))


def test_a_captured_step_runs_the_kernels_of_an_eager_one(record):
    trace = record(python("captured.py"))
    assert_whole(trace)
    for glob in "cublas*", "*multi_tensor_apply*":
        assert count_in(trace, "step", glob) == 3 * count_in(trace, "eager", glob) > 0
    assert_steps(trace, 3)
    assert_check_tells_apart(trace, record(python(with_a_sync("captured.py"))))


def test_ddp_and_fsdp_on_two_ranks(record):
    command = torchrun(2, "parallel.py", "ddp", "fsdp", "fully_shard")
    trace = record(command, devices=2)
    assert_whole(trace)
    # Two ranks and three steps; fully_shard has three layers.
    assert count_in(trace, "ddp", "nccl*AllReduce*") == 2 * 3
    assert count_in(trace, "fsdp", "nccl*ReduceScatter*") == 2 * 3
    assert count_in(trace, "fully_shard", "nccl*ReduceScatter*") == 2 * 3 * 3
    assert_steps(trace, *[3] * 6)
    freshet("diff", trace.path, record(command, devices=2).path)
    flawed = torchrun(2, with_a_sync("parallel.py"), "ddp", "fsdp", "fully_shard")
    assert_check_tells_apart(trace, record(flawed, devices=2))
