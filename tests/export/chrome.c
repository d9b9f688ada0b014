#include <json.h>
#include <string.h>

#include "tests/export/traces.h"

#define EXPORT(...) \
    frs_assert_status(FRESHET("export", "--to", "chrome", "-fo", "out.json", __VA_ARGS__), 0)

/* Runs SQL on the export's events, once a strict parser has taken the whole file. */
static const char *ask_events(const char *sql)
{
    const char *text = frs_read_file("out.json", NULL);
    struct json_tokener *tokener = json_tokener_new();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
    struct json_object *parsed = json_tokener_parse_ex(tokener, text, (int)strlen(text));
    ck_assert_ptr_nonnull(parsed);
    json_object_put(parsed);
    json_tokener_free(tokener);

    static const char *const keys[] = {"ph", "cat", "name", "id", "pid", "tid", "ts", "dur"};
    char *columns = "json_extract(value, '$.args.name') AS label";
    for (size_t i = 0; i < FRS_COUNT(keys); i++)
        columns =
            frs_test_format("%s, json_extract(value, '$.%s') AS %s", columns, keys[i], keys[i]);
    return frs_query(
        "out.json",
        frs_test_format("WITH e AS (SELECT %s FROM json_each('%s', '$.traceEvents')) %s", columns,
                        RUN("sed", "s/'/''/g", "out.json").out, sql));
}

FRS_TEST_LOOP(a_chrome_export_imports_again_with_equal_rows, 3)
{
    const char *trace = _i == 0   ? frs_ranks_trace()
                        : _i == 1 ? frs_odd_trace("k")
                                  : frs_real_trace("kineto/b200_eager.json.gz");
    EXPORT(trace);
    frs_assert_status(FRESHET("import", "out.json", "-o", "again.db"), 0);
    ck_assert(strcmp(frs_sample_dump("again.db"), frs_sample_dump(trace)) == 0);
}

FRS_TEST(each_stream_and_thread_has_a_named_lane)
{
    EXPORT(frs_sample_import(frs_sample_profile(3, 0)));
    ck_assert_str_eq(ask_events("SELECT p.label, t.label, count(*) FROM e x JOIN e t ON t.tid = "
                                "x.tid AND t.name = 'thread_name' "
                                "JOIN e p ON p.pid = x.pid AND p.name = 'process_name' WHERE x.ph "
                                "= 'X' AND x.cat <> 'critical_path' GROUP BY 1, 2"),
                     "rank 3 cuda:1 (Big GPU),stream 20,1\n"
                     "rank 3 cuda:1 (Big GPU),stream 24,1\n"
                     "rank 3 cuda:1 (Big GPU),stream 7 (legacy),2\n"
                     "rank 3 host,main: calls,7\n"
                     "rank 3 host,main: ranges,2\n"
                     "rank 3 host,stalls,1");
}

FRS_TEST(arrows_join_launches_to_ops_and_ops_to_their_waiters)
{
    EXPORT(frs_sample_import(frs_sample_profile(0, 0)));
    ck_assert_str_eq(
        ask_events(
            "SELECT s.name, substr(a.name, 1, 11), substr(b.name, 1, 11) FROM e s JOIN e f ON f.id "
            "= s.id AND f.ph = 'f' "
            "JOIN e a ON a.ph = 'X' AND a.tid = s.tid AND s.ts >= a.ts AND s.ts < a.ts + a.dur "
            "JOIN e b ON b.ph = 'X' AND b.tid = f.tid AND b.ts = f.ts WHERE s.ph = 's' ORDER BY "
            "s.id"),
        "launch,cudaMemcpyA,Memcpy HtoD\n"
        "launch,cudaLaunchK,gemm\n"
        "launch,cudaMemcpyA,Memcpy DtoH\n"
        "launch,cuLaunchKer,ncclDevKern\n"
        "event wait,Memcpy HtoD,gemm");
}

FRS_TEST(the_critical_path_covers_the_span)
{
    EXPORT(frs_sample_import(frs_sample_profile(0, 0)));
    ck_assert_str_eq(ask_events("SELECT min(ts), round(sum(dur), 3), count(DISTINCT tid), "
                                "round(total(dur) FILTER (WHERE name = 'op')) "
                                "FROM e WHERE cat = 'critical_path'"),
                     "14.5,235.0,1,125.0");
}

FRS_TEST(overlapping_ops_get_lanes_of_their_own_and_names_are_demangled)
{
    EXPORT(frs_odd_trace("bad\xff"));
    ck_assert_str_eq(
        ask_events("SELECT count(*), count(DISTINCT tid), max(name) FROM e WHERE cat = 'kernel'"),
        "3,2,scale(float*)");
    ck_assert_str_eq(ask_events("SELECT count(*) FROM e WHERE ph = 'B'"), "2");
}

FRS_TEST(a_window_holds_what_overlaps_it_at_the_same_times)
{
    const char *trace = frs_sample_import(frs_sample_profile(0, 0));
    EXPORT(trace, "--from", "50us", "--until", "100us");
    frs_assert_rows("out.json", "SELECT id, start_ns FROM ops", "1,14500\n2,59501");
    frs_assert_rows(
        "out.json",
        "SELECT (SELECT group_concat(id) FROM calls), (SELECT group_concat(name) FROM ranges), "
        "(SELECT count(DISTINCT id) FROM stacks), value FROM meta WHERE key = 'windowed'",
        "5,step,1,1");
    ck_assert_str_eq(ask_events("SELECT name FROM e WHERE ph = 's'"), "event wait");
    ck_assert_str_eq(ask_events("SELECT min(ts), max(ts + dur) FROM e WHERE cat = 'critical_path'"),
                     "50.0,100.0");
    frs_assert_refused(
        FRESHET("export", trace, "--to", "chrome", "--from", "5s", "-o", "late.json"),
        "nothing happens");
}

FRS_TEST(a_range_holds_its_calls_and_their_ops_wherever_those_ran)
{
    const char *trace = frs_ranks_trace();
    EXPORT(trace, "--range", "aten::*");
    frs_assert_rows("out.json",
                    "SELECT o.id, name, api FROM calls c LEFT JOIN ops o ON c.id = call_id",
                    "2,gemm,cudaLaunchKernel\n6,gemm,cudaLaunchKernel");
    frs_assert_rows("out.json", "SELECT count(*) FROM ops", "2");
    frs_assert_refused(
        FRESHET("export", trace, "--to", "chrome", "--range", "nowhere", "-o", "none.json"),
        "nowhere");
}
