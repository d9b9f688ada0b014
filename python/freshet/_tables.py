"""The processes' results as one Arrow table, or as a data set of Parquet files."""

from __future__ import annotations

import os
import urllib.parse
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from freshet._errors import Error
from freshet._rows import ArrowRows, Rows

if TYPE_CHECKING:
    from pyarrow import Table

    from freshet._job import Process
    from freshet._query import Parameters
    from freshet._trace import Trace

LABELS = ("rank", "process_id")
# One process alone cannot tell how long its collectives waited, and would say 0.
_NEEDS_PEERS = ("peer_wait_ns", "exposed_transfer_ns")
# In the order in which a query widens a column.
_TYPES = ("int64", "double", "large_string", "large_binary")
# What DuckDB, Spark and PyArrow read as NULL in a folder's name.
_NO_RANK = "__HIVE_DEFAULT_PARTITION__"


def _label(process: Process, table: Table) -> Table:
    import pyarrow

    for place, name in enumerate(LABELS):
        value = pyarrow.scalar(getattr(process, name), pyarrow.int64())
        table = table.add_column(place, name, pyarrow.repeat(value, len(table)))
    return table


def query(sql: str, parameters: Parameters, process: Process, trace: Trace) -> Table:
    import pyarrow

    table = pyarrow.table(trace.query(sql, parameters))
    names = [f"{name}:2" if name.lower() in LABELS else name for name in table.column_names]
    return _label(process, table.rename_columns(names))


def select_all(name: str) -> str:
    return 'SELECT * FROM "{}"'.format(name.replace('"', '""'))


def _read(name: str, process: Process, trace: Trace) -> Table:
    import pyarrow

    if name == "collectives":
        raise Error("collectives needs every rank; use the job's collectives()")
    table = pyarrow.table(trace.query(select_all(name)))
    kept = [column for column in table.column_names if column not in LABELS + _NEEDS_PEERS]
    return _label(process, table.select(kept))


def read_all(names: Sequence[str], process: Process, trace: Trace) -> dict[str, Table]:
    return {name: _read(name, process, trace) for name in names}


def join(tables: Sequence[Table]) -> Rows:
    """A column's type follows from its values, so it may differ between processes."""
    import pyarrow

    if not tables:
        return ArrowRows(pyarrow.table({name: pyarrow.array([], "int64") for name in LABELS}))
    widest = pyarrow.schema(
        max(fields, key=lambda field: _TYPES.index(str(field.type)))
        for fields in zip(*(table.schema for table in tables))
    )
    return ArrowRows(pyarrow.concat_tables(table.cast(widest, safe=False) for table in tables))


def _escape(word: object) -> str:
    return urllib.parse.quote(str(word), safe="")


def new_places(
    folder: Path, names: Sequence[str], partition: Mapping[str, object]
) -> dict[str, Path]:
    """Each table's folder. A reader would take an earlier job's files in one for this job's."""
    levels = [f"{_escape(key)}={_escape(value)}" for key, value in partition.items()]
    places = {name: folder.joinpath(_escape(name), *levels) for name in names}
    for place in filter(Path.exists, places.values()):
        raise Error(f"{place} exists; remove it, or choose another folder or partition")
    return places


def _write(table: Table, process: Process, place: Path) -> None:
    import pyarrow.parquet

    folder = place / f"rank={_NO_RANK if process.rank is None else process.rank}"
    folder.mkdir(parents=True, exist_ok=True)
    # A worker may die at any point. Readers pass over its draft, and the next try replaces its file.
    draft = folder / f".{uuid.uuid4().hex}"
    pyarrow.parquet.write_table(table.drop_columns("rank"), draft, compression="zstd")
    os.replace(draft, folder / f"process-{process.process_id}.parquet")


def write_all(places: Mapping[str, Path], process: Process, trace: Trace) -> None:
    for name, place in places.items():
        _write(_read(name, process, trace), process, place)


def write_by_process(rows: Rows, processes: Sequence[Process], place: Path) -> None:
    import pyarrow

    table = pyarrow.table(rows).sort_by("process_id")
    counts = {
        row["values"]: row["counts"] for row in table["process_id"].value_counts().to_pylist()
    }
    start = 0
    for process in sorted(processes):
        count = counts.get(process.process_id, 0)
        _write(table.slice(start, count), process, place)
        start += count
