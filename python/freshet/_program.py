"""What a program calls from inside. Outside `freshet record` none of it does anything."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import inspect
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])

_captures = 0
_lock = threading.Lock()


@functools.cache
def _function(name: str) -> Callable[..., None]:
    function = getattr(ctypes.CDLL(None), name, None)
    if function is None:
        return lambda *arguments: None
    function.restype = None
    return cast(Callable[..., None], function)


class range:
    """Names the work that this thread launches meanwhile. A context manager, and a decorator."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError('a range needs a name, as in freshet.range("forward")')
        self._name = name.encode(errors="backslashreplace")

    def __enter__(self) -> None:
        _function("frs_trace_range_push")(self._name)

    def __exit__(self, *exception: object) -> None:
        _function("frs_trace_range_pop")()

    def __call__(self, function: _Function) -> _Function:
        tests = (
            inspect.iscoroutinefunction,
            inspect.isgeneratorfunction,
            inspect.isasyncgenfunction,
        )
        if any(test(function) for test in tests):
            raise TypeError(
                "a range around a coroutine or a generator would end before its work began"
            )

        @functools.wraps(function)
        def in_range(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        return cast(_Function, in_range)


def start() -> None:
    """Opens the capture window of `freshet record --cuda-profiler`, for the whole process."""
    _function("frs_trace_start")()


def stop() -> None:
    """Closes it."""
    _function("frs_trace_stop")()


@contextlib.contextmanager
def capture() -> Iterator[None]:
    """Keeps the capture window open meanwhile. It may be nested, and used by several threads."""
    global _captures
    with _lock:
        _captures += 1
        start()
    try:
        yield
    finally:
        with _lock:
            _captures -= 1
            if not _captures:
                stop()
