"""Runs the freshet command, which has all the logic."""

from __future__ import annotations

import json
import os
import subprocess
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Union

from freshet import _html, _native
from freshet._errors import Error, TraceWarning

_Word = Union[str, int, float, "os.PathLike[str]"]
Option = Union[_Word, Sequence[_Word], Mapping[str, _Word], None]


class Result(dict[str, Any]):
    """A command's JSON. `status` is its exit status: 0 fine, 1 a finding, 2 "cannot tell"."""

    status: int

    @property
    def passed(self) -> bool:
        return self.status == 0

    def __bool__(self) -> bool:
        return self.passed

    def _repr_html_(self) -> str:
        return _html.show(self)


class Picture:
    """A timeline. `svg` is its text."""

    def __init__(self, svg: str) -> None:
        self.svg = svg

    def _repr_svg_(self) -> str:
        return self.svg


def _flags(options: Mapping[str, Option]) -> Iterator[str]:
    for name, value in options.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        if value is True:
            yield flag
        elif isinstance(value, Mapping):
            yield from (f"{flag}={key}={item}" for key, item in value.items())
        elif isinstance(value, Sequence) and not isinstance(value, str):
            yield from (f"{flag}={item}" for item in value)
        elif value is not None and value is not False:
            yield f"{flag}={value}"


def run(
    command: str, operands: Sequence[str], options: Mapping[str, Option]
) -> subprocess.CompletedProcess[str]:
    """Raises Error if the command fails with no result."""
    words = [str(_native.locate("freshet")), command, *_flags(options), "--", *operands]
    done = subprocess.run(
        words, capture_output=True, encoding="utf-8", errors="replace", check=False
    )
    done.stderr = "\n".join(line.removeprefix("freshet: ") for line in done.stderr.splitlines())
    if done.returncode not in (0, 1, 2) or (done.returncode and not done.stdout):
        raise Error(done.stderr or f"freshet {command} ended with status {done.returncode}")
    return done


def result(command: str, operands: Sequence[str], options: Mapping[str, Option]) -> Result:
    done = run(command, operands, {**options, "format": "json"})
    try:
        value = json.loads(done.stdout or "{}")
    except ValueError:
        raise Error(done.stderr or f"freshet {command} gave no JSON") from None
    # One section of a report is printed as a bare array.
    parsed = Result(
        value if isinstance(value, dict) else {str(options.get("section", "rows")): value}
    )
    parsed.status = done.returncode
    if done.stderr:
        warnings.warn(done.stderr, TraceWarning, stacklevel=3)
    return parsed
