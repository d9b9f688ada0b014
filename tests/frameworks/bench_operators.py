"""What recording adds to an eager operator on the emulator. It is run only when it is named.

A process for each way of recording stays up, and they take turns. As with the other benchmarks, a
missed target is printed and fails nothing.
"""

import statistics
import subprocess

from harness import BUILD, freshet, python

ROUNDS = 101
TARGETS = {"as on a GPU": 1.25, "--stacks=all": 1.5}
SUBJECT = python("timed_operator.py")


def untraced_environment():
    """What `record --no-gpu` gives a program, without the tracer."""
    given = freshet("record", "--no-gpu", "-o", "empty.db", "--", "env", "-0").stdout
    pairs = (entry.split("=", 1) for entry in given.split("\0") if entry)
    tracers = ("FRESHET_COLLECTOR", "CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH")
    variables = {name: value for name, value in pairs if name not in tracers}
    libraries = variables["LD_PRELOAD"].replace(" ", ":").split(":")
    variables["LD_PRELOAD"] = ":".join(path for path in libraries if "freshet-trace" not in path)
    return variables


def start(words, env=None):
    return subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env
    )


def recorded(path, *options, subject=SUBJECT):
    return start([BUILD / "freshet", "record", "--no-gpu", *options, "-o", path, "--", *subject])


def ask(subject):
    print(file=subject.stdin, flush=True)
    return float(subject.stdout.readline())


def test_the_cost_of_an_eager_operator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    subjects = {
        "untraced": start(SUBJECT, untraced_environment()),
        "as on a GPU": recorded("default.db", "--no-accesses"),
        "--no-operators": recorded("bare.db", "--no-accesses", "--no-operators"),
        "--stacks=all": recorded("all.db", "--no-accesses", "--stacks=all"),
        "--stacks=full": recorded("full.db", "--no-accesses", "--stacks=full"),
        "--accesses": recorded("accesses.db"),
    }
    # In the first round some are still starting.
    _, *rounds = [{way: ask(one) for way, one in subjects.items()} for _ in range(ROUNDS + 1)]
    for subject in subjects.values():
        subject.communicate()
        assert subject.returncode == 0

    # A tracer that had stopped would look cheap.
    named = "SELECT count(*) FROM ranges WHERE name = 'aten::add_' AND end_ns IS NOT NULL"
    assert freshet("query", "default.db", named, "--format=csv").stdout.split()[1] == str(
        (ROUNDS + 1) * 5000
    )
    placed = """SELECT count(*) FROM calls WHERE action = 'launch'
                AND stack_id IN (SELECT id FROM stacks WHERE depth = 30 AND function = 'measure')"""
    assert freshet("query", "all.db", placed, "--format=csv").stdout.split()[1] == str(
        (ROUNDS + 1) * 5000
    )
    print("\nCPU time of x.add_(1) on its own thread, on the emulator, which is not a GPU's driver")
    for way in subjects:
        ratios = [times[way] / times["untraced"] for times in rounds]
        ratio = statistics.median(ratios)
        target = TARGETS.get(way)
        print(
            f"{way:>15} {statistics.median(times[way] for times in rounds) / 1000:6.2f} us",
            f"{ratio:5.2f}x ({min(ratios):.2f} to {max(ratios):.2f})",
            f"at most {target}x: {'met' if ratio <= target else 'MISSED'}" if target else "",
        )
