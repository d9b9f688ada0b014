"""Finds the native files, and declares the functions of python/native/binding.c."""

from __future__ import annotations

import ctypes
import functools
from ctypes import c_bool, c_char_p, c_double, c_int, c_int64, c_void_p
from pathlib import Path

from freshet._errors import Error

_LIBRARY = "libfreshet-python.so"

# A result's type, and then those of the parameters.
_FUNCTIONS: dict[str, tuple[type | None, ...]] = {
    "frs_python_error": (c_char_p,),
    "frs_python_open": (c_int, c_char_p, c_void_p),
    "frs_python_close": (None, c_void_p),
    "frs_python_is_emulated": (c_bool, c_void_p),
    "frs_python_is_lossy": (c_bool, c_void_p),
    "frs_python_prepare": (c_int, c_void_p, c_char_p, c_void_p),
    "frs_python_run": (c_int, c_void_p, c_int, c_void_p, c_void_p),
    "frs_python_release": (None, c_void_p),
    "frs_python_row_count": (c_int64, c_void_p),
    "frs_python_column_name": (c_char_p, c_void_p, c_int),
    "frs_python_value": (c_int, c_void_p, c_int, c_int64, c_void_p, c_void_p),
    "frs_python_parameter_count": (c_int, c_void_p),
    "frs_python_parameter_name": (c_char_p, c_void_p, c_int),
    "frs_python_bind_integer": (c_int, c_void_p, c_int, c_int64),
    "frs_python_bind_real": (c_int, c_void_p, c_int, c_double),
    "frs_python_bind_bytes": (c_int, c_void_p, c_int, c_char_p, c_int64, c_bool),
    "frs_python_finalize": (None, c_void_p),
}


def locate(name: str) -> Path:
    """A wheel has the file inside the package, and a build in one of the two folders above it."""
    package = Path(__file__).parent
    for folder in (package / "bin", package / "lib", package.parent, package.parent.parent):
        if (folder / name).is_file():
            return folder / name
    raise Error(f"cannot find {name} in {package}; install Freshet with pip, or use build/python")


@functools.cache
def library() -> ctypes.CDLL:
    """Loaded on first use, so that a program that only marks ranges loads nothing."""
    loaded = ctypes.CDLL(str(locate(_LIBRARY)))
    for name, (result, *parameters) in _FUNCTIONS.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, parameters
    return loaded


def check(code: int) -> None:
    """Raises this thread's last failure, unless the code is 0."""
    if code:
        raise Error(library().frs_python_error().decode(errors="replace"))


def capsule(rows: c_void_p) -> object:
    # This kind of function keeps the interpreter's lock.
    make = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p)(("frs_python_capsule", library()))
    return make(rows)
