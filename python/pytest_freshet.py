"""A pytest plugin that opens a Freshet range around each test.

The range's name is the test's node id, by which `freshet check` and `freshet diff` know that it is
a test and covers the process's other threads too. Outside `freshet record` it does nothing.
Once installed it loads by itself; from PYTHONPATH, pass -p pytest_freshet.
"""

from __future__ import annotations

import ctypes
from collections.abc import Generator
from typing import Any

import pytest


class _Observer(ctypes.Structure):
    """The start of struct frs_observer, which only ever grows at its end."""

    _fields_ = (
        ("size", ctypes.c_size_t),
        ("for_calls_and_ops", ctypes.c_void_p * 7),
        ("range_push", ctypes.CFUNCTYPE(None, ctypes.c_char_p)),
        ("range_pop", ctypes.CFUNCTYPE(None)),
    )


class _Ranges:
    def __init__(self, observer: _Observer) -> None:
        self._observer = observer

    def _push(self, name: str) -> None:
        self._observer.range_push(name.encode(errors="backslashreplace"))

    def _pop(self) -> None:
        self._observer.range_pop()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._push(item.nodeid)
        yield
        self._pop()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        """A shared fixture has its own ranges, so it does not matter which test needs it first."""
        if fixturedef.scope == "function":
            yield
            return
        name = f"{fixturedef.func.__module__}.py::fixture {fixturedef.argname}"
        # Finalizers run in reverse, so these two enclose those of the fixture itself.
        fixturedef.addfinalizer(self._pop)
        self._push(name)
        yield
        self._pop()
        fixturedef.addfinalizer(lambda: self._push(f"{name} (teardown)"))


def pytest_configure(config: pytest.Config) -> None:
    attach = getattr(ctypes.CDLL(None), "frs_trace_attach", None)
    if attach is None:
        return
    attach.restype = ctypes.POINTER(_Observer)
    observer = attach()
    if observer:
        config.pluginmanager.register(_Ranges(observer.contents), "freshet-ranges")
