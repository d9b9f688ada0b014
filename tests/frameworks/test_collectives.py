"""What a recording knows of NCCL's kernels."""

from harness import python, torchrun


def test_kernels_have_their_communicators_and_peers(record):
    trace = record(torchrun(2, "groups.py"), devices=2)
    kernels = trace.rows(
        """SELECT c.rank, collective, peer, bytes, min(peers), count(*)
           FROM collectives c JOIN ops o ON o.id = op_id GROUP BY 1, 2"""
    )
    assert kernels == [
        (0, "allgather", None, 512, 2, 3),
        (0, "allreduce", None, 16, 2, 3),
        (0, "send", 1, 256, 2, 1),
        (1, "allgather", None, 512, 2, 3),
        (1, "allreduce", None, 16, 2, 3),
        (1, "recv", 0, 256, 2, 1),
    ]
    assert trace.value("SELECT count(*) FROM ranges WHERE name = 'ncclCommSplit'") == 2
    assert trace.value("SELECT max(guessed) FROM collectives") == 0
    members = "SELECT DISTINCT group_size, group_rank FROM ops WHERE collective IS NOT NULL"
    assert sorted(trace.rows(members)) == [(2, 0), (2, 1)]
    groups = trace.column(
        """SELECT count(DISTINCT collective) FROM ops WHERE communicator IS NOT NULL
           GROUP BY communicator ORDER BY 1"""
    )
    assert groups == [1, 3]
    assert trace.rows("SELECT message FROM notes WHERE kind != 'info'") == []
    assert trace.value("SELECT count(*) FROM ranges WHERE end_ns IS NULL") == 0
    assert trace.value("SELECT count(*) FROM steps WHERE range_id IS NOT NULL") == 0


def test_spawned_workers_take_their_ranks_from_the_largest_communicator(record, tmp_path):
    trace = record(python("spawned.py", tmp_path / "meeting"), devices=3)
    counts = trace.rows("SELECT rank, count(*) FROM collectives GROUP BY 1")
    assert counts == [(0, 1), (1, 2), (2, 2)]
    ranks = "SELECT rank, ordinal FROM devices d JOIN processes p ON p.id = d.process_id"
    assert {(0, 0), (1, 1), (2, 2)} <= set(trace.rows(ranks))
