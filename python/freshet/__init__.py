"""Query, judge and replay traces of what programs did on their CUDA streams.

trace = freshet.open("run.db")
ops = trace.query("SELECT name, end_ns - start_ns AS ns FROM ops").to_pandas()
"""

from freshet._commands import Picture, Result
from freshet._errors import Error, TraceWarning
from freshet._job import Job, Process, open_many
from freshet._program import capture, range, start, stop
from freshet._rows import Rows
from freshet._trace import Trace, diff, open

__all__ = [
    "Error",
    "Job",
    "Picture",
    "Process",
    "Result",
    "Rows",
    "Trace",
    "TraceWarning",
    "capture",
    "diff",
    "open",
    "open_many",
    "range",
    "start",
    "stop",
]
