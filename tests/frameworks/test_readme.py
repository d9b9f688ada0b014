"""Follows the README and the tutorial as their reader would."""

import os
import re
import sys
from pathlib import Path

from harness import BUILD, ROOT, run

# A finding is status 1, and the pages' outputs say which commands have one.
PRELUDE = 'freshet() { command freshet "$@" || [ $? = 1 ]; }\n'


def follow(page, folder):
    """Runs a page's commands, but those that build or install. A text block must be in their output."""
    (folder / "examples").symlink_to(ROOT / "examples")
    run("git", "init", cwd=folder)
    path = os.pathsep.join([str(BUILD), str(Path(sys.executable).parent), os.environ["PATH"]])
    output, shown = "", []
    for language, block in re.findall(
        r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE
    ):
        if language in ("sh", "shell") and not re.search("tools/dev|pip install", block):
            output = run("bash", "-ec", PRELUDE + block, cwd=folder, env={"PATH": path}).stdout
        for line in filter(None, block.splitlines() if language == "text" else []):
            pattern = re.escape(line).replace(re.escape("..."), ".*")
            assert re.search(f"^{pattern} *$", output, re.MULTILINE), f"no {line!r} in:\n{output}"
            shown.append(line)
    assert any("train.py:20 in train: error [new-sync]" in line for line in shown)
    return output


def test_the_readme_advises_gates_queries_and_replays(tmp_path):
    output = follow(ROOT / "README.md", tmp_path)
    assert re.search(r"^aten::addmm +20$", output, re.MULTILINE)
    assert output.count("broken edges: 0 of") == 2


def test_the_tutorial_ends_with_a_gate_that_fails_only_the_slow_run(tmp_path):
    follow(ROOT / "docs/tutorial.md", tmp_path)
    run(BUILD / "freshet", "diff", "freshet.baseline", "fixed.db", cwd=tmp_path)
    run(BUILD / "freshet", "diff", "freshet.baseline", "slow.db", cwd=tmp_path, status=1)
