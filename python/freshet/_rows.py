from __future__ import annotations

import ctypes
import itertools
import struct
import weakref
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Union

from freshet import _html, _native

if TYPE_CHECKING:
    import pandas
    import pyarrow

Value = Union[int, float, str, bytes, None]

_SHOWN_ROWS = 20
# By enum frs_value_type.
_DECODERS: tuple[Callable[[bytes], Value], ...] = (
    lambda _: None,
    lambda raw: struct.unpack("q", raw)[0],
    lambda raw: struct.unpack("d", raw)[0],
    bytes.decode,
    bytes,
)


class Rows:
    """A query's result: an Arrow stream for pandas, Polars, PyArrow or DuckDB, or tuples to iterate.

    It can be read any number of times, and outlives its trace.
    """

    def __init__(self, handle: ctypes.c_void_p) -> None:
        library = _native.library()
        self._handle = handle
        weakref.finalize(self, library.frs_python_release, handle).atexit = False
        names = (library.frs_python_column_name(handle, index) for index in itertools.count())
        self.columns = tuple(
            name.decode(errors="replace")
            for name in itertools.takewhile(lambda name: name is not None, names)
        )

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _native.capsule(self._handle)

    def to_pandas(self) -> pandas.DataFrame:
        """Needs PyArrow. The columns keep their Arrow types, so integers stay exact beside NULLs."""
        import pandas
        import pyarrow

        return pyarrow.table(self).to_pandas(types_mapper=pandas.ArrowDtype)

    def __len__(self) -> int:
        return int(_native.library().frs_python_row_count(self._handle))

    def _value(self, column: int, row: int) -> Value:
        address, size = ctypes.c_void_p(), ctypes.c_int64()
        kind: int = _native.library().frs_python_value(
            self._handle, column, row, ctypes.byref(address), ctypes.byref(size)
        )
        return _DECODERS[kind](ctypes.string_at(address, size.value))

    def __iter__(self) -> Iterator[tuple[Value, ...]]:
        for row in range(len(self)):
            yield tuple(self._value(column, row) for column in range(len(self.columns)))

    def __repr__(self) -> str:
        lines = [repr(row) for row in (self.columns, *itertools.islice(self, _SHOWN_ROWS))]
        return "\n".join([*lines, self._size()])

    def _repr_html_(self) -> str:
        return (
            f"{_html.table(self.columns, itertools.islice(self, _SHOWN_ROWS))}<p>{self._size()}</p>"
        )

    def _size(self) -> str:
        return f"{len(self):,} row{'' if len(self) == 1 else 's'}"


class ArrowRows(Rows):
    """Rows that PyArrow holds."""

    def __init__(self, table: pyarrow.Table) -> None:
        self._table = table
        self.columns = tuple(table.column_names)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.__arrow_c_stream__(requested_schema)

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[tuple[Value, ...]]:
        for batch in self._table.to_batches(max_chunksize=1024):
            yield from zip(*(column.to_pylist() for column in batch.columns))
