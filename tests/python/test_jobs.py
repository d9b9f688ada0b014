"""open_many() against one merged trace of the same files."""

import collections
import concurrent.futures
import json
import os
import shutil
import signal
import threading
from pathlib import Path

import freshet
import pytest
from conftest import command, write_profile

pyarrow = pytest.importorskip("pyarrow")

TRACES = os.environ.get("FRESHET_TRACES") and os.path.abspath(os.environ["FRESHET_TRACES"])
STEPS = 6
STEP_US = 2000
LATE_US = 700
OPS = "SELECT name, start_ns, end_ns FROM ops"
MERGED_OPS = """SELECT rank, p.id, o.name, start_ns, end_ns FROM ops o
                JOIN devices d ON d.id = device_id JOIN processes p ON p.id = d.process_id"""
MERGED_COLLECTIVES = """
    SELECT rank, process_id, collective_id, c.communicator, c.sequence, name, bytes, start_ns, end_ns,
           wait_ns, transfer_ns, peers, c.group_size, arrived_last, guessed
    FROM collectives c JOIN ops ON ops.id = op_id"""


def write_rank(rank, late_rank=1, cycle=0):
    """A host has two ranks, and a clock that is 50 ms ahead of the host before."""
    events = []
    for step in range(cycle * STEPS * 2, cycle * STEPS * 2 + STEPS):
        begin = 1000 + step * STEP_US + rank // 2 * 50_000
        host = {"ph": "X", "pid": 400 + rank, "tid": 1}
        marked = {"cat": "user_annotation", "name": f"ProfilerStep#{step}", "dur": STEP_US}
        events += [host | marked | {"ts": begin}]
        busy = 300 + rank + (LATE_US if rank == late_rank else 0)
        kernels = [("gemm", 20, busy), ("ncclKernel_AllReduce", 30 + busy, 1470 - busy)]
        for number, (name, start, length) in enumerate(kernels, 1):
            ids = {"correlation": 2 * step + number, "device": 0, "context": 1, "stream": 20}
            call = {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "dur": 2, "args": ids}
            kernel = {"cat": "kernel", "name": name, "pid": 0, "dur": length, "args": ids}
            events += [
                host | call | {"ts": begin + 5 * number},
                host | kernel | {"ts": begin + start},
            ]
    header = {"distributedInfo": {"rank": rank}, "host_name": f"node{rank // 2}"}
    path = Path(f"rank{rank}-{cycle}.json").absolute()
    path.write_text(
        json.dumps(header | {"baseTimeNanoseconds": 17 * 10**17, "traceEvents": events})
    )
    return path


def pick(rows, *names):
    return sorted(zip(*(pyarrow.table(rows)[name].to_pylist() for name in names)))


def assert_same_job(job, merged):
    processes = "SELECT * FROM processes"
    assert list(job.communication.query(processes)) == list(merged.query(processes))
    assert collections.Counter(job.collectives()) == collections.Counter(
        merged.query(MERGED_COLLECTIVES)
    )
    assert collections.Counter(job.query(OPS)) == collections.Counter(merged.query(MERGED_OPS))


def assert_same_summaries(summaries, merged):
    for view, columns in {
        "steps": ("process_id", "number", "phase", "start_ns", "end_ns", "ops", "busy_ns"),
        "device_time": ("ops", "busy_ns", "compute_ns", "nccl_ns", "exposed_nccl_ns", "last_ns"),
    }.items():
        assert pick(summaries[view], *columns) == pick(
            merged.query(f"SELECT * FROM {view}"), *columns
        )
    totals = collections.Counter()
    for name, total_ns in pick(summaries["kernel_time"], "name", "total_ns"):
        totals[name] += total_ns
    assert totals == dict(merged.query("SELECT name, total_ns FROM kernel_time"))


def profiles():
    return [write_rank(rank) for rank in (3, 0, 2, 1)]


def hosts():
    for host in range(2):
        command("import", write_rank(2 * host), write_rank(2 * host + 1), "-o", f"host{host}.db")
    return ["host1.db", "host0.db"]


def cycles():
    return [write_rank(rank, cycle=cycle) for cycle in (1, 0) for rank in range(4)]


def merged_cycles():
    command("import", *cycles(), "-o", "all.db")
    return ["all.db"]


@pytest.mark.parametrize("make_inputs", [profiles, hosts, cycles, merged_cycles])
def test_ranks_clocks_and_collectives_are_those_of_a_merge(make_inputs):
    paths = make_inputs()
    with freshet.open_many(paths) as job, freshet.open(*paths) as merged:
        assert [process.rank for process in job.processes] == [0, 1, 2, 3]
        assert_same_job(job, merged)
        assert_same_summaries(job.summaries(), merged)
        assert len({end_ns for *_, end_ns in job.query(f"{OPS} ORDER BY 3 DESC LIMIT 1")}) == 1
        assert pick(job.stragglers(), "others_waited_ns", "rank")[-1][1] == 1


@pytest.mark.skipif(not TRACES, reason="it needs FRESHET_TRACES")
def test_a_real_job_comes_out_as_when_merged():
    paths = sorted(Path(TRACES, "kineto/dlrm_8ranks").iterdir())
    with freshet.open_many(paths) as job, freshet.open(*paths) as merged:
        assert_same_job(job, merged)
        reported = merged.report(section="collectives", whole=True)["collectives"]
        columns = ("rank", "times_last", "wait_ns", "transfer_ns")
        assert pick(job.stragglers(), *columns) == sorted(
            tuple(row[name] for name in columns) for row in reported
        )


def test_64_ranks_on_dask_outlive_a_worker(tmp_path):
    distributed = pytest.importorskip("distributed")
    paths = [write_rank(rank, late_rank=37) for rank in range(64)]
    victim = tmp_path / "victim"

    def die_once(task, item):
        if getattr(item, "rank", None) == 20 and not victim.exists():
            victim.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return task(item)

    class Fatal(concurrent.futures.Executor):
        def submit(self, task, item):
            return executor.submit(die_once, task, item)

    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=tmp_path,
        death_timeout=300,
    )
    with cluster, distributed.Client(cluster, timeout=300) as client:
        executor = client.get_executor(pure=False)
        first_workers = set(client.run(os.getpid).values())
        job = freshet.open_many(paths, Fatal())
        summaries = job.summaries()
    assert len(first_workers) == 2 and int(victim.read_text()) in first_workers

    merged = freshet.open(*paths)
    assert_same_summaries(summaries, merged)
    assert pick(summaries["device_time"], "rank") == [(rank,) for rank in range(64)]
    assert sorted(job.collectives()) == sorted(merged.query(MERGED_COLLECTIVES))
    waits_us = sum(37 + LATE_US - rank for rank in range(64) if rank != 37)
    assert next(iter(job.stragglers()))[:5] == (37, 38, STEPS, STEPS, STEPS * waits_us * 1000)


def test_a_query_keeps_its_own_columns_and_widens_across_ranks():
    job = freshet.open_many(profiles()[1::2])
    rows = job.query(
        "SELECT 7 AS rank, iif(rank, ?, NULL) AS a, iif(rank, 0.5, 2) AS b FROM processes", ["x"]
    )
    assert rows.columns == ("rank", "process_id", "rank:2", "a", "b")
    assert list(rows) == [(0, 1, 7, None, 2.0), (1, 2, 7, "x", 0.5)]
    assert len(rows) == 2 and "<td>x</td>" in rows._repr_html_()


def test_any_function_runs_on_a_pool_of_processes():
    with concurrent.futures.ProcessPoolExecutor(1) as pool:
        reports = freshet.open_many(profiles()[:2], pool).map(freshet.Trace.report)
    assert [report.passed and len(report["devices"]) for report in reports] == [1, 1]


def test_a_collective_with_no_times_keeps_its_place():
    paths = profiles()
    profile = json.loads(paths[0].read_text())
    profile["traceEvents"][-1]["dur"] = -1
    paths[0].write_text(json.dumps(profile))
    job = freshet.open_many(paths)
    assert_same_job(job, freshet.open(*paths))
    assert pyarrow.table(job.collectives())["end_ns"].null_count == 1


def test_a_copy_counts_once_and_a_loss_is_told():
    paths = [write_rank(0), write_rank(1), shutil.copy("rank0-0.json", "copy.json")]
    with pytest.warns(freshet.TraceWarning, match="copy.json.* is left out"):
        assert len(freshet.open_many(paths).processes) == 2
    os.truncate(paths[1], 1500)
    with pytest.warns(freshet.TraceWarning, match="rank1-0.json.*cut off"):
        job = freshet.open_many(paths[:2])
    with pytest.warns(freshet.TraceWarning, match="1 of 2 processes may lack work"):
        job.query(OPS)


def test_bad_input_is_an_error_that_names_it():
    for paths, cause in [
        ([], "at least one file"),
        (".", "is a folder"),
        ([write_rank(0), "absent.db"], "absent.db: No such file"),
        ([write_rank(0), __file__], "test_jobs.py: not a trace"),
    ]:
        with pytest.raises(freshet.Error, match=cause):
            freshet.open_many(paths)
    job = freshet.open_many(write_rank(0))
    with pytest.raises(freshet.Error, match="no such table: kernels"):
        job.query("SELECT * FROM kernels")
    with pytest.raises(freshet.Error, match="needs every rank"):
        job.summaries(["collectives"])


def test_duckdb_reads_the_parquet_of_several_runs():
    duckdb = pytest.importorskip("duckdb")
    paths = profiles()
    job = freshet.open_many(paths)
    job.to_parquet("fleet", partition={"run": "../a b"})
    unranked = write_profile("alone.json", "ab", rank=None)
    freshet.open_many(unranked).to_parquet("fleet", partition={"run": "alone"})
    with pytest.raises(freshet.Error, match="exists"):
        job.to_parquet("fleet", partition={"run": "alone"})

    def read(columns, table, run):
        sql = f"SELECT {columns} FROM 'fleet/{table}/**/*.parquet' WHERE run = ?"
        return sorted(duckdb.execute(sql, [run]).fetchall())

    merged = freshet.open(*paths)
    columns = "rank, process_id, name, start_ns, end_ns"
    assert read(columns, "ops", "../a b") == sorted(merged.query(MERGED_OPS))
    assert read("rank, name", "ops", "alone") == [(None, "a"), (None, "b")]
    assert read("rank, wait_ns", "collectives", "../a b") == sorted(
        merged.query("SELECT rank, wait_ns FROM collectives")
    )
    for table in os.listdir("fleet"):
        files = Path("fleet", table).rglob("*.parquet")
        assert len({pyarrow.parquet.read_schema(path) for path in files}) == 1


def test_a_rank_with_no_gpu_work_is_left_out_with_a_warning():
    with pytest.warns(freshet.TraceWarning, match="left out .*idle.json"):
        job = freshet.open_many([write_rank(0), write_profile("idle.json", [], rank=1)])
    assert [process.rank for process in job.processes] == [0]


@pytest.mark.parametrize("key", ["name", "Rank"])
def test_a_partition_may_not_hide_a_column(key):
    with pytest.raises(freshet.Error, match="would hide"):
        freshet.open_many([write_rank(0)]).to_parquet("fleet", partition={key: "x"})
    assert not os.path.exists("fleet")


def test_ctrl_c_stops_the_queries_of_a_job():
    job = freshet.open_many([write_rank(0)])
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        job.query(endless)
