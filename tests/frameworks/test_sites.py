"""Which line waits for the GPU, and in which operator."""

import json
from itertools import groupby

from harness import PROGRAMS, findings, line_of, python


def sites_in(trace, range_name):
    """Of the calls that block while a range is open, on whichever thread."""
    return trace.rows(
        f"""SELECT DISTINCT file, line, operator FROM blocking_calls b
            JOIN calls c ON c.id = b.call_id
            JOIN ranges r ON c.start_ns BETWEEN r.start_ns AND r.end_ns
            WHERE r.name = '{range_name}' ORDER BY c.id"""
    )


def test_the_lines_are_those_that_pytorch_warns_of(record):
    trace = record(python("syncs.py", "--warn"))
    warned = {tuple(place) for place in json.loads(trace.stdout)}
    assert len(warned) >= 15
    assert {file for file, _ in warned} == {str(PROGRAMS / "syncs.py")}
    assert {(file, line) for file, line, _ in sites_in(trace, "ways")} == warned

    found = findings("check", trace.path, "--rule=host-sync", "--no-sync-in=ways", status=1)
    assert {one["site"] for one in found} == {f"{f}:{n} in written_here" for f, n in warned}
    operators = {one["site"].split(":")[1].split()[0]: one["operator"] for one in found}
    assert operators[str(line_of("syncs.py", ".item()"))] == "aten::item"
    assert operators[str(line_of("syncs.py", "x.nonzero()"))] == "aten::nonzero"


def test_a_sync_in_a_library_or_a_backward_pass_has_the_users_innermost_line(record):
    trace = record(python("hidden_syncs.py"), "--stacks=all")
    sites = sites_in(trace, "step")
    assert {file for file, _, _ in sites} == {str(PROGRAMS / "hidden_syncs.py")}
    expected = {
        "in a library": "aten::",
        "in no operator": "",
        "in a function of C++": "CumprodBackward0 > aten::",
        "in my backward": "CheckedBackward > aten::item",
        "in a pass within a pass": "CumprodBackward0 > aten::",
        "with no operator before it": "CumprodBackward0 > aten::",
    }
    starts = {line_of("hidden_syncs.py", text): start for text, start in expected.items()}
    assert {line for _, line, _ in sites} == set(starts)
    for _, line, operator in sites:
        assert (operator or "").startswith(starts[line])

    # Each launch on autograd's thread is placed in main(), at the line that began its pass.
    launches = trace.rows(
        """SELECT line FROM calls c LEFT JOIN stacks s ON s.id = stack_id AND function = 'main'
           WHERE action = 'launch' AND thread_id != (SELECT thread_id FROM calls ORDER BY id)
           ORDER BY c.id"""
    )
    passes = ["in a function of C++", "Checked.apply", "loss.backward", "torch.autograd.grad"]
    lines = [line for (line,), _ in groupby(launches)]
    assert lines == [line_of("hidden_syncs.py", text) for text in passes]


def test_a_sync_in_compiled_code_is_not_placed_in_the_cache(record, tmp_path):
    cache = {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "any"), "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    trace = record(python("compiled_sync.py"), env=cache)
    assert trace.value(f"SELECT count(*) FROM stacks WHERE file GLOB '{tmp_path}/any/*'") > 0
    ((file, line, operator),) = sites_in(trace, "step")
    assert file == str(PROGRAMS / "compiled_sync.py")
    assert line == line_of("compiled_sync.py", "@torch.compile")
    assert operator.endswith("aten::item")
