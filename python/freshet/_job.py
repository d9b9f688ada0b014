"""A job's traces, read one process at a time on an executor.

1. Each input is cut down to its collectives (`import --only-collectives`), and only those are merged.
   That merge numbers the processes, joins cycles and aligns clocks as one of the whole inputs would.
2. A task imports one process, moved by the shift that the merge found, and works on that trace.

A worker keeps nothing between tasks, so any task can run again on another.
"""

from __future__ import annotations

import functools
import json
import os
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, TypeVar

from freshet import _commands, _tables
from freshet._commands import Option
from freshet._errors import Error, TraceWarning
from freshet._query import Parameters, give_up_on
from freshet._rows import Rows
from freshet._trace import Location, Trace, as_output, warn_of_notes

_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")

SUMMARIES = ("device_time", "idle_causes", "kernel_time", "copy_time", "range_time", "steps")
STORED = ("processes", "threads", "devices", "streams", "calls", "ops", "ranges", "stacks")

_COLLECTIVES = """
    SELECT rank, process_id, collective_id, c.communicator, c.sequence, name, bytes, start_ns, end_ns,
           wait_ns, transfer_ns, peers, c.group_size, arrived_last, guessed
    FROM collectives c JOIN ops ON ops.id = op_id"""

_STRAGGLERS = """
    SELECT rank, process_id, count(*) AS collectives, sum(arrived_last) AS times_last,
           sum(arrived_last * all_waits_ns) AS others_waited_ns, sum(wait_ns) AS wait_ns,
           sum(transfer_ns) AS transfer_ns, sum(guessed) AS guessed
    FROM (SELECT *, sum(wait_ns) OVER (PARTITION BY collective_id) AS all_waits_ns
          FROM collectives WHERE wait_ns IS NOT NULL)
    GROUP BY process_id ORDER BY others_waited_ns DESC, process_id"""


class Process(NamedTuple):
    """One of a job's. It has several inputs if it was profiled in several cycles."""

    process_id: int
    rank: int | None
    inputs: tuple[str, ...]
    input_process_id: int  # in the first input
    shift_ns: int  # from the first input's times to the job's


def _cut_down(options: Mapping[str, Option], path: str) -> bytes | Error:
    """A profile with no GPU work gives the complaint, since it stops no job from being read."""
    with tempfile.TemporaryDirectory(prefix="freshet-") as folder:
        output = Path(folder, "collectives.db")
        cut: dict[str, Option] = {"only_collectives": True, "jobs": 1, "output": as_output(output)}
        try:
            _commands.run("import", [path], {**options, **cut})
        except Error as error:
            if ": no GPU work: " in str(error):
                return error
            raise
        return output.read_bytes()


def _visit(
    options: Mapping[str, Option], work: Callable[[Process, Trace], _Answer], process: Process
) -> tuple[_Answer, bool]:
    cut: dict[str, Option] = {
        "process": process.input_process_id,
        "shift": f"{process.shift_ns}ns",
        "jobs": 1,
    }
    with Trace(*process.inputs, **{**options, **cut}) as trace:
        return work(process, trace), trace.may_lack_work


def _call(function: Callable[[Trace], _Answer], _: Process, trace: Trace) -> _Answer:
    return function(trace)


class Job:
    """The traces of a job's ranks; see freshet.open_many().

    `processes` lists them in order of rank. `communication` is a trace with the plain tables and
    the collectives of them all.
    """

    def __init__(
        self, paths: Iterable[Location], executor: Executor | None, **options: Option
    ) -> None:
        inputs = [os.path.abspath(path) for path in paths]
        if not inputs:
            raise Error("open_many needs at least one file")
        for path in filter(os.path.isdir, inputs):
            raise Error(f"{path} is a folder; name its files, so that each can go to a worker")
        self._executor, self._options = executor, options
        self._folder = tempfile.TemporaryDirectory(prefix="freshet-")
        self.processes = self._merge(inputs)
        self.communication = Trace(Path(self._folder.name, "collectives.db"))

    def _run(
        self, task: Callable[[_Item], _Answer], items: Sequence[_Item]
    ) -> Iterator[tuple[int, _Answer]]:
        """Gives each item's index and answer as it comes. A failure cancels what has not begun."""
        with ExitStack() as stack:
            # The work is done in C, without the interpreter's lock.
            over = threading.Event()
            executor = self._executor or stack.enter_context(
                ThreadPoolExecutor(
                    len(os.sched_getaffinity(0)), initializer=give_up_on, initargs=(over,)
                )
            )
            stack.callback(over.set)
            pending = {executor.submit(task, item): index for index, item in enumerate(items)}
            stack.callback(lambda: [future.cancel() for future in pending])
            for future in as_completed(pending):
                yield pending.pop(future), future.result()

    def _merge(self, inputs: Sequence[str]) -> tuple[Process, ...]:
        output = Path(self._folder.name, "collectives.db")
        with tempfile.TemporaryDirectory(prefix="freshet-") as folder:
            for index, cut in self._run(functools.partial(_cut_down, self._options), inputs):
                if isinstance(cut, Error):
                    warnings.warn(f"left out {cut}", TraceWarning, stacklevel=4)
                    continue
                # The merge's notes name these files.
                Path(folder, f"{index}-{Path(inputs[index]).name[-60:]}.db").write_bytes(cut)
            asked: dict[str, Option] = {
                "provenance": True,
                "format": "json",
                "output": as_output(output),
            }
            rows = json.loads(_commands.run("import", [folder], {**self._options, **asked}).stdout)
        found: dict[int, Process] = {}
        for row in rows:
            path = inputs[int(row.pop("input").partition("-")[0])]
            first = found.get(row["process_id"]) or Process(inputs=(), **row)
            found[first.process_id] = first._replace(inputs=(*first.inputs, path))
        return tuple(found.values())

    def _each(self, work: Callable[[Process, Trace], _Answer]) -> list[_Answer]:
        answers = dict(self._run(functools.partial(_visit, self._options, work), self.processes))
        lossy = sorted(index for index, (_, may_lack_work) in answers.items() if may_lack_work)
        if lossy:
            warnings.warn(
                f"{len(lossy)} of {len(answers)} processes may lack work, "
                f"such as that of {self.processes[lossy[0]].inputs[0]}",
                TraceWarning,
                stacklevel=3,
            )
        return [answers[index][0] for index in range(len(answers))]

    def map(self, function: Callable[[Trace], _Answer]) -> list[_Answer]:
        """Calls a function on each process's trace. The answers are in the order of `processes`."""
        return self._each(functools.partial(_call, function))

    def query(self, sql: str, parameters: Parameters = ()) -> Rows:
        """Runs a statement on each process alone. Its rows get a `rank` and a `process_id`."""
        return _tables.join(self._each(functools.partial(_tables.query, sql, parameters)))

    def summaries(self, views: Sequence[str] = SUMMARIES) -> dict[str, Rows]:
        """These views or tables of every process, in one pass."""
        answers = self._each(functools.partial(_tables.read_all, views))
        return {view: _tables.join([answer[view] for answer in answers]) for view in views}

    def collectives(self) -> Rows:
        """A row for each rank's kernel in each collective."""
        return self.communication.query(_COLLECTIVES)

    def stragglers(self) -> Rows:
        """A row for each process. The first is the one that the others waited for longest."""
        return self.communication.query(_STRAGGLERS)

    def to_parquet(
        self,
        folder: Location,
        tables: Sequence[str] = (*STORED, *SUMMARIES, "collectives"),
        partition: Mapping[str, str | int] | None = None,
    ) -> None:
        """Writes FOLDER/TABLE/rank=N/*.parquet. A `partition`, such as {"run": 7}, lies above the rank."""
        taken = {*_tables.LABELS, *self.communication.query(f"{_COLLECTIVES} LIMIT 0").columns}
        for table in tables:
            taken.update(self.communication.query(f"{_tables.select_all(table)} LIMIT 0").columns)
        for key in partition or {}:
            if key.lower() in taken:
                raise Error(f"the partition {key} would hide the column of that name")
        places = _tables.new_places(Path(folder).absolute(), tables, partition or {})
        collectives = places.pop("collectives", None)
        if places:
            self._each(functools.partial(_tables.write_all, places))
        if collectives:
            _tables.write_by_process(self.collectives(), self.processes, collectives)

    def close(self) -> None:
        """Leaves the executor running."""
        self.communication.close()
        self._folder.cleanup()

    def __enter__(self) -> Job:  # noqa: PYI034 - Python 3.9 has no Self
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<freshet.Job of {len(self.processes)} processes>"


def open_many(
    paths: Iterable[Location] | Location, executor: Executor | None = None, **options: Option
) -> Job:
    """Opens the files of a job's ranks without merging them. The options are those of `import`.

    The executor's workers need Freshet and PyArrow, and the files under the same paths. With no
    executor, the work is done here, on a thread for each core.
    """
    job = Job([paths] if isinstance(paths, (str, os.PathLike)) else paths, executor, **options)
    warn_of_notes(job.communication)
    return job
