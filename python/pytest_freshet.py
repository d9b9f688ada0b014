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


class _Ranges:
    def __init__(self, process: ctypes.CDLL) -> None:
        self._process = process

    def _push(self, name: str) -> None:
        self._process.frs_trace_range_push(name.encode(errors="backslashreplace"))

    def _pop(self) -> None:
        self._process.frs_trace_range_pop()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._push(item.nodeid)
        yield
        self._pop()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, None]:
        """`freshet check` knows this range by its name. Fixtures lie outside it, and may sync."""
        if item.get_closest_marker("freshet_no_sync") is None:
            yield
            return
        self._push(f"{item.nodeid} (no sync)")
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
    config.addinivalue_line(
        "markers", "freshet_no_sync: `freshet check` fails if this test blocks on the GPU"
    )
    process = ctypes.CDLL(None)
    if hasattr(process, "frs_trace_range_push"):
        config.pluginmanager.register(_Ranges(process), "freshet-ranges")
