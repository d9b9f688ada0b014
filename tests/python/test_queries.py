import gc
import os
import signal
import threading

import freshet
import pytest
from conftest import write_profile

EXACT = 2**63 - 1
MIXED = f"""SELECT column1 AS i, column2 AS r, column3 AS t, column4 AS b, column5 AS n, column1 AS i
    FROM (VALUES (NULL, 1, 7, 'é', NULL), ({EXACT}, NULL, NULL, x'00ff', NULL), (-1, 2.5, 'x', NULL, NULL))"""
MIXED_ROWS = [
    (None, 1.0, "7", "é".encode(), None, None),
    (EXACT, None, None, b"\0\xff", None, EXACT),
    (-1, 2.5, "x", None, None, -1),
]


@pytest.fixture
def trace(demo):
    with freshet.open(demo) as opened:
        yield opened


def test_a_column_takes_the_type_that_holds_all_its_values(trace):
    rows = trace.query(MIXED)
    assert rows.columns == ("i", "r", "t", "b", "n", "i:2")
    assert list(rows) == MIXED_ROWS


def test_pyarrow_gets_valid_columns_that_outlive_all_else(demo):
    pyarrow = pytest.importorskip("pyarrow")
    table = pyarrow.table(freshet.open(demo).query(MIXED))
    table.validate(full=True)
    assert list(zip(*table.to_pydict().values())) == MIXED_ROWS
    column = table["t"]
    del table
    gc.collect()
    assert column.to_pylist() == ["7", None, "x"]


def test_an_empty_result_has_the_types_of_a_full_one(trace):
    pyarrow = pytest.importorskip("pyarrow")
    full, empty = (pyarrow.table(trace.query(f"SELECT * FROM ops LIMIT {n}")) for n in (99, 0))
    empty.validate(full=True)
    assert len(full) > 0 and len(empty) == 0 and empty.schema == full.schema


@pytest.mark.parametrize("nulls", [[], [0], [0, 1, 2], range(8), range(11), [7, 8], [29], [3, 20]])
def test_nulls_keep_their_places(trace, nulls):
    pyarrow = pytest.importorskip("pyarrow")
    numbers = [None if row in nulls else row for row in range(30)]
    texts = [None if row is None else "x" * row + "\xe9" for row in numbers]
    values = [value for row in zip(numbers, texts) for value in row]
    rows = trace.query("VALUES " + ", ".join(["(?, ?)"] * 30), values)
    assert list(rows) == list(zip(numbers, texts))
    assert list(pyarrow.table(rows).to_pydict().values()) == [numbers, texts]


def test_pandas_polars_and_duckdb_keep_times_exact_beside_nulls(trace):
    pandas, polars, duckdb = map(pytest.importorskip, ("pandas", "polars", "duckdb"))
    rows = trace.query(MIXED)
    assert rows.to_pandas()["i"].tolist() == [pandas.NA, EXACT, -1]
    assert polars.DataFrame(rows).rows() == MIXED_ROWS
    assert duckdb.sql("SELECT * FROM rows").fetchall() == MIXED_ROWS


def test_parameters_stay_values(trace):
    values = ["'; DROP TABLE ops; --", EXACT, 0.5, b"\0", None]
    assert list(trace.query("SELECT ?, ?, ?, ?, ?", values)) == [tuple(values)]
    assert list(trace.query("SELECT :a, :b, :a -- end", {"b": 2, "a": 1})) == [(1, 2, 1)]


@pytest.mark.parametrize(
    "sql, parameters, cause",
    [
        ("SELECT nme FROM ops", (), "no such column: nme"),
        ("SELECT 1; SELECT 2", (), "exactly one"),
        ("", (), "exactly one"),
        ("SELECT ?", (), "1 parameter"),
        ("SELECT :a", {"b": 1}, ":a has no value"),
        ("SELECT ?", [2**63], "64 bits"),
        ("DELETE FROM processes", (), "readonly"),
        ("ATTACH 'other.db' AS other", (), "attached"),
    ],
)
def test_a_mistake_is_an_exception_with_its_cause(trace, sql, parameters, cause):
    with pytest.raises(freshet.Error, match=cause):
        trace.query(sql, parameters)
    assert list(trace.query("SELECT count(*) FROM processes")) == [(1,)]


def test_a_closed_trace_says_so(trace):
    trace.close()
    for use in (trace.report, lambda: trace.query("SELECT 1")):
        with pytest.raises(freshet.Error, match="closed"):
            use()


def test_ctrl_c_stops_a_query_that_would_never_end(trace):
    def interrupt():
        while not trace._lock.locked():
            pass
        os.kill(os.getpid(), signal.SIGINT)

    # A shell starts a background job with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Thread(target=interrupt).start()
        trace.query("WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n")
    assert list(trace.query("SELECT 1")) == [(1,)]


def test_any_name_stays_text(tmp_path):
    path = write_profile(tmp_path / "p.json", ["<img src=x onerror=alert(1)>$a$ BYTE"])
    path.write_bytes(path.read_bytes().replace(b"BYTE", b"\xff"))
    trace = freshet.open(path)
    rows = trace.query('SELECT name AS "<img" FROM ops')
    assert list(rows) == [("<img src=x onerror=alert(1)>$a$ \ufffd",)]
    for page in (rows._repr_html_(), trace.report()._repr_html_(), trace.timeline()._repr_svg_()):
        assert "<img" not in page
    assert "&lt;img src=x" in rows._repr_html_()


def test_a_misspelt_column_in_double_quotes_is_no_string(trace):
    with pytest.raises(freshet.Error, match="no such column"):
        trace.query('SELECT count(*) FROM ops WHERE "duration_ns" > 5')
