"""A million ops into pandas, through Arrow and through pandas.read_sql on the plain export.

Times are CPU times, and each is the median of three.

    python -m pytest -s tests/python/bench_dataframe.py
"""

import sqlite3
import statistics
import time

import freshet
import pandas
from conftest import command

OPS = 1_000_000
KERNEL = (
    '{"ph":"X","cat":"kernel","name":"void at::native::elementwise_kernel_%d<128, 4, float>(int, float*)",'
    '"pid":0,"tid":7,"ts":%d.%03d,"dur":%d,"args":{"device":0,"context":1,"stream":%d,"correlation":%d,'
    '"grid":[%d,1,1],"block":[128,1,1],"registers per thread":32,"shared memory":0}},'
)


def through_arrow(sql):
    return freshet.open("t.db").query(sql).to_pandas()


def through_read_sql(sql):
    return pandas.read_sql(sql, sqlite3.connect("plain.db"))


def seconds(function, sql):
    began = time.process_time()
    assert len(function(sql)) == OPS
    return time.process_time() - began


def test_a_million_ops_reach_a_dataframe():
    with open("p.json", "w") as out:
        out.write("[")
        out.writelines(
            KERNEL % (i % 200, 20 * i, i % 997, 1 + i % 17, 7 + i % 4, i + 1, i % 200)
            for i in range(OPS)
        )
        out.write("{}]")
    command("import", "p.json", "-o", "t.db")
    command("export", "t.db", "--to=sqlite", "-o", "plain.db")
    for sql in ("SELECT * FROM ops", "SELECT name, stream_id, start_ns, end_ns FROM ops"):
        pairs = [(seconds(through_arrow, sql), seconds(through_read_sql, sql)) for _ in range(3)]
        ours, theirs = map(statistics.median, zip(*pairs))
        print(f"\n{sql}: {ours:.2f} s, read_sql {theirs:.2f} s, {theirs / ours:.1f} times")
