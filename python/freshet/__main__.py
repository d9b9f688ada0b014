"""The freshet command of a wheel, which becomes the native one."""

from __future__ import annotations

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from freshet._native import locate


def _become(name: str) -> NoReturn:
    # A traced program must not inherit what Python changed as it started: two ignored signals, and
    # in the C locale, LC_CTYPE.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    entries = (
        entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0")
    )
    environment = {key: value for key, _, value in entries if key}
    os.execve(locate(name), [name, *sys.argv[1:]], environment)


def main() -> NoReturn:
    _become("freshet")


def demo() -> NoReturn:
    _become("freshet-demo")


if __name__ == "__main__":
    main()
