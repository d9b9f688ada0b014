"""Runs one SQL statement on an open trace."""

from __future__ import annotations

import ctypes
import numbers
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait
from typing import Union

from freshet import _native
from freshet._errors import Error
from freshet._rows import Rows, Value

Parameters = Union[Sequence[Value], Mapping[str, Value]]

_this_thread = threading.local()


def give_up_on(event: threading.Event) -> None:
    """Ctrl-C reaches only the main thread, which can stop this one's queries by the event."""
    _this_thread.event = event


def _values(statement: ctypes.c_void_p, parameters: Parameters) -> Sequence[Value]:
    library = _native.library()
    count = library.frs_python_parameter_count(statement)
    if isinstance(parameters, Mapping):
        names = [
            (library.frs_python_parameter_name(statement, i + 1) or b"?").decode()
            for i in range(count)
        ]
        for name in names:
            if name[1:] not in parameters:
                raise Error(f"the parameter {name} has no value")
        return [parameters[name[1:]] for name in names]
    if isinstance(parameters, (str, bytes)) or len(parameters) != count:
        raise Error(f"the query needs a list of {count} parameter{'' if count == 1 else 's'}")
    return parameters


def _bind(statement: ctypes.c_void_p, index: int, value: object) -> None:
    library = _native.library()
    # NumPy's booleans are no numbers to Python.
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, numbers.Integral):
        if not -(2**63) <= int(value) < 2**63:
            raise Error(f"{value} does not fit in 64 bits")
        _native.check(library.frs_python_bind_integer(statement, index, int(value)))
    elif isinstance(value, numbers.Real):
        _native.check(library.frs_python_bind_real(statement, index, float(value)))
    elif isinstance(value, (str, bytes)):
        raw = value.encode(errors="surrogateescape") if isinstance(value, str) else value
        _native.check(
            library.frs_python_bind_bytes(statement, index, raw, len(raw), isinstance(value, str))
        )
    elif value is not None:
        raise TypeError(f"a parameter cannot be of type {type(value).__name__}")


def _run(
    trace: ctypes.c_void_p, sql: str, parameters: Parameters, jobs: int, stop: ctypes.c_int
) -> Rows:
    library = _native.library()
    statement, rows = ctypes.c_void_p(), ctypes.c_void_p()
    if not trace:
        raise Error("the trace is closed")
    if "\0" in sql:
        raise Error("the query has a NUL in it")
    try:
        _native.check(library.frs_python_prepare(trace, sql.encode(), ctypes.byref(statement)))
        for index, value in enumerate(_values(statement, parameters), 1):
            _bind(statement, index, value)
        _native.check(
            library.frs_python_run(statement, jobs, ctypes.byref(stop), ctypes.byref(rows))
        )
    finally:
        library.frs_python_finalize(statement)
    return Rows(rows)


def query(
    trace: ctypes.c_void_p, lock: threading.Lock, sql: str, parameters: Parameters, jobs: int
) -> Rows:
    """Works on another thread, since Python handles Ctrl-C only between calls into C."""
    outcome: Future[Rows] = Future()
    stop = ctypes.c_int()

    def work() -> None:
        try:
            with lock:
                outcome.set_result(_run(trace, sql, parameters, jobs, stop))
        except Exception as error:  # noqa: BLE001 - the caller's thread raises it
            outcome.set_exception(error)

    try:
        threading.Thread(target=work, name="freshet query", daemon=True).start()
        # A signal that went to another thread would not end an endless wait.
        while not wait([outcome], timeout=0.1).done:
            if hasattr(_this_thread, "event") and _this_thread.event.is_set():
                raise Error("interrupted")
        return outcome.result()
    finally:
        stop.value = 1
