"""Asks HolisticTraceAnalysis for a folder's idle time, kernel totals, overlap and stragglers."""

import json
import sys

from hta.trace_analysis import TraceAnalysis

job = TraceAnalysis(trace_dir=sys.argv[1], include_last_profiler_step=True)
times = job.get_temporal_breakdown(visualize=False)
job.get_idle_time_breakdown(ranks=list(times["rank"]), visualize=False)
job.get_gpu_kernel_breakdown(visualize=False)
overlap = job.get_comm_comp_overlap(visualize=False)
job.get_potential_stragglers(visualize=False)

with open(sys.argv[2], "w") as out:
    answers = {
        "idle_ns": [1e3 * us for us in times["idle_time(us)"]],
        "compute_ns": [1e3 * us for us in times["compute_time(us)"]],
        "hidden_share": [percent / 100 for percent in overlap["comp_comm_overlap_pctg"]],
    }
    json.dump(answers, out)
