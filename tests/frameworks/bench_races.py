"""Freshet beside PyTorch's sanitizer, on the emulator. It is run only when it is named."""

import resource
import statistics

from bench_operators import ask, recorded, start, untraced_environment
from harness import ROOT, freshet, python
from test_races import record_idioms, verdicts

ROUNDS = 30
TARGET = 1.5
SUBJECT = python("timed_step.py")


def finish(subject):
    subject.communicate()
    assert subject.returncode == 0


def check_seconds(path):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    freshet("check", path, "--rule=race")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def test_the_cost_of_a_step_and_of_checking_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    untraced = untraced_environment()
    subjects = {
        "untraced": start(SUBJECT, untraced),
        "--no-accesses": recorded("bare.db", "--no-accesses", subject=SUBJECT),
        "--accesses": recorded("short.db", subject=SUBJECT),
        "sanitizer": start(SUBJECT, {**untraced, "TORCH_CUDA_SANITIZER": "1"}),
    }
    longer = recorded("long.db", subject=SUBJECT)
    for _ in range(10 * ROUNDS):
        ask(longer)
    finish(longer)
    _, *rounds = [{way: ask(one) for way, one in subjects.items()} for _ in range(ROUNDS)]
    for subject in subjects.values():
        finish(subject)

    print("\nCPU time of a small transformer's step, in all its threads, on the emulator")
    for way in subjects:
        ratio = statistics.median(times[way] / times["untraced"] for times in rounds)
        verdict = f"at most {TARGET}x: {'met' if ratio <= TARGET else 'MISSED'}"
        print(
            f"{way:>15} {statistics.median(times[way] for times in rounds) / 1e6:7.2f} ms",
            f"{ratio:5.2f}x",
            verdict if way == "--accesses" else "",
        )
    short, long = (min(check_seconds(path) for _ in range(3)) for path in ("short.db", "long.db"))
    print(f"check of {ROUNDS} steps {short:.2f} s; of ten times as many, {long / short:.1f}x that")


def test_the_documented_table_is_what_both_say_of_one_run(tmp_path):
    found = verdicts(record_idioms(tmp_path, "sanitizer"))
    words = {
        (False, True): "right",
        (False, False): "misses it",
        (True, True): "false alarm",
        (True, False): "false alarm, and misses it",
    }
    rows = []
    for idiom in (name.removesuffix(" right") for name in found if name.endswith(" right")):
        pairs = zip(found[f"{idiom} right"], found[f"{idiom} wrong"], strict=True)
        cells = [idiom.replace("_", " "), *(words[pair] for pair in pairs)]
        rows.append(f"| {' | '.join(cells)} |")
    table = "\n".join(rows)
    assert table in (ROOT / "docs/races.md").read_text(), table
