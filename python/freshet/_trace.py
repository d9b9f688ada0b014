from __future__ import annotations

import ctypes
import errno
import os
import shutil
import tempfile
import threading
import warnings
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Union

from freshet import _commands, _native, _query
from freshet._commands import Option, Picture, Result
from freshet._errors import Error, TraceWarning
from freshet._query import Parameters
from freshet._rows import Rows

Location = Union[str, "os.PathLike[str]"]


def _close(handle: ctypes.c_void_p, lock: threading.Lock) -> None:
    def when_idle() -> None:
        with lock:
            _native.library().frs_python_close(handle)
            handle.value = None

    # An interrupted query may still be winding down, and on the very thread that collects garbage.
    if lock.locked():
        threading.Thread(target=when_idle, daemon=True).start()
    else:
        when_idle()


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


class Trace:
    """An open trace; see freshet.open().

    The methods that are named after commands take those commands' options as keywords:
    `scale_host=0.5` is `--scale-host=0.5`, True is a bare flag, a list repeats the option, a dict
    repeats it with KEY=VALUE, and `from_` is `--from`.
    """

    def __init__(self, *inputs: Location, **options: Option) -> None:
        library = _native.library()
        names = [os.fspath(name) for name in inputs]
        self._handle, self._lock = ctypes.c_void_p(), threading.Lock()
        self._closer = weakref.finalize(self, _close, self._handle, self._lock)
        self._closer.atexit = False
        self._cleanups: list[Callable[[], None]] = [self._closer]
        code = -errno.EMEDIUMTYPE
        if len(names) == 1 and set(options) <= {"jobs"} and os.path.isfile(names[0]):
            self.path = Path(names[0]).absolute()
            code = library.frs_python_open(os.fsencode(names[0]), ctypes.byref(self._handle))
        if code == -errno.EMEDIUMTYPE:
            self.path = self._import(names, options)
            code = library.frs_python_open(os.fsencode(self.path), ctypes.byref(self._handle))
        _native.check(code)
        self._file = self.path.stat()
        self.emulated: bool = library.frs_python_is_emulated(self._handle)
        self.may_lack_work: bool = library.frs_python_is_lossy(self._handle)

    def _import(self, names: list[str], options: dict[str, Option]) -> Path:
        folder = tempfile.mkdtemp(prefix="freshet-")
        self._cleanups.append(weakref.finalize(self, _remove, folder, os.getpid()))
        path = Path(folder, f"{Path(names[0]).name[-60:]}.db" if len(names) == 1 else "merged.db")
        _commands.run("import", names, {**options, "output": as_output(path)})
        return path

    def _check_open(self) -> None:
        if not self._closer.alive:
            raise Error("the trace is closed")

    def _operand(self) -> str:
        """A command opens the path anew, while queries go on reading the file that was opened."""
        self._check_open()
        if not self.path.exists() or not os.path.samestat(self._file, self.path.stat()):
            raise Error(f"{self.path} was replaced or removed since it was opened; open it again")
        return str(self.path)

    def query(self, sql: str, parameters: Parameters = (), jobs: int | None = None) -> Rows:
        """Runs one statement. Parameters are a list for `?`, or a dict for `:name`."""
        self._check_open()
        if jobs is not None and not 1 <= jobs < 2**31:
            raise Error(f"jobs must be 1 or more, and not {jobs}")
        return _query.query(self._handle, self._lock, sql, parameters, jobs or 0)

    def report(self, **options: Option) -> Result:
        return _commands.result("report", [self._operand()], options)

    def check(self, **options: Option) -> Result:
        """A finding is no exception: see the result's `passed`."""
        return _commands.result("check", [self._operand()], options)

    def advise(self, **options: Option) -> Result:
        return _commands.result("advise", [self._operand()], options)

    def replay(self, **options: Option) -> Result:
        return _commands.result("replay", [self._operand()], options)

    def timeline(self, **options: Option) -> Picture:
        with tempfile.TemporaryDirectory(prefix="freshet-") as folder:
            path = Path(folder, "timeline.svg")
            _commands.run("timeline", [self._operand()], {**options, "output": as_output(path)})
            return Picture(path.read_text(encoding="utf-8"))

    def close(self) -> None:
        for cleanup in self._cleanups:
            cleanup()

    def __enter__(self) -> Trace:  # noqa: PYI034 - Python 3.9 has no Self
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<freshet.Trace {self.path}>"


def as_output(path: Path) -> str:
    return str(path).replace("%", "%%")


def warn_of_notes(trace: Trace) -> None:
    said = "SELECT DISTINCT message FROM notes WHERE kind IN ('problem', 'dropped', 'warning')"
    for (message,) in trace.query(said):
        warnings.warn(str(message), TraceWarning, stacklevel=3)


def open(*inputs: Location, **options: Option) -> Trace:
    """Opens whatever `freshet import` takes, with its options.

    Anything but one Freshet trace is imported into a temporary file, which lasts as long as the Trace.
    """
    trace = Trace(*inputs, **options)
    warn_of_notes(trace)
    return trace


def diff(base: Trace | Location, new: Trace | Location, **options: Option) -> Result:
    """As `freshet diff`. The base may also be a saved baseline."""
    operands = [
        side._operand() if isinstance(side, Trace) else os.fspath(side) for side in (base, new)
    ]
    return _commands.result("diff", operands, options)
