/* Which process each event, and each file, belongs to. */
#include <string.h>
#include <sys/stat.h>

#include "tests/import/profile.h"

static const char owners[] =
    "SELECT o.name, p.pid, p.rank, r.name, d.process_id = p.id FROM ops o JOIN calls c ON c.id = "
    "call_id "
    "JOIN processes p ON p.id = c.process_id JOIN devices d ON d.id = o.device_id "
    "LEFT JOIN ranges r ON r.id = range_id ORDER BY 1";

/* Every rank has the same correlation ids. */
static const char *events_of(const char *label, int number, int device)
{
    struct frs_profile profile = {.label = label, .pid = 400 + number, .device = device};
    frs_profile_add(&profile, "user_annotation", frs_test_format("work%d", number), 50, 500, "");
    for (int i = 0; i < 2; i++)
        frs_profile_launch(&profile, frs_test_format("k%d", number), 100 + 200 * i + 30 * number,
                           20, "");
    return profile.events;
}

static const struct {
    const char *labels[2];
    const char *ranks[2];
} labelled[] = {
    {{"[TP00]", "[TP01]"}, {"0", "1"}},
    {{"[TP01-PP01]", "[TP01-PP00]"}, {"3", "1"}},
    {{"[TP00-DP00]", "[TP00-DP01]"}, {"", ""}},
    {{"rank 5:", "rank 4:"}, {"5", "4"}},
    {{NULL, NULL}, {"", ""}},
};

FRS_TEST_LOOP(a_merged_file_has_each_rank_and_never_the_headers, FRS_COUNT(labelled))
{
    frs_write_profile("all.json",
                      "'distributedInfo':{'rank':0},'deviceProperties':[{'id':0,'name':'A'},{'id':"
                      "0,'name':'A'}],",
                      frs_test_format("%s%s", events_of(labelled[_i].labels[0], 0, 0),
                                      events_of(labelled[_i].labels[1], 1, 0)));
    const char *first = frs_test_format("k0,400,%s,work0,1", labelled[_i].ranks[0]);
    const char *second = frs_test_format("k1,401,%s,work1,1", labelled[_i].ranks[1]);
    frs_assert_rows("all.json", owners,
                    frs_test_format("%s\n%s\n%s\n%s", first, first, second, second));
    frs_assert_rows("all.json", "SELECT count(*), min(name) FROM devices", "2,A");
}

FRS_TEST(in_a_file_sorted_by_time_a_gpu_goes_to_the_process_whose_launches_fit)
{
    frs_write_text("events", frs_test_format("%s%s", events_of(NULL, 0, 1), events_of(NULL, 1, 0)));
    frs_write_profile("all.json", "", RUN("sort", "-t:", "-k7n", "events").out);
    frs_assert_rows("all.json", owners,
                    "k0,400,,work0,1\nk0,400,,work0,1\nk1,401,,work1,1\nk1,401,,work1,1");
    frs_assert_rows("all.json", "SELECT count(*) FROM notes WHERE message LIKE '%fit its ops best'",
                    "1");
}

FRS_TEST(a_process_with_no_rank_is_named_by_its_host_and_pid)
{
    mkdir("job", 0700);
    frs_write_profile("job/a.json", "'traceName':'./tb/node_7_400.1733769848.pt.trace.json',",
                      events_of(NULL, 0, 0));
    frs_write_profile("job/b.json", "'traceName':'./tb/worker_1.1733769848.pt.trace.json',",
                      events_of(NULL, 1, 0));
    frs_assert_rows("job", "SELECT host, pid, rank FROM processes", "node_7,400,\n,401,");
    const char *timeline = FRESHET("timeline", "job").out;
    frs_assert_contains(timeline, "node_7 pid 400");
    ck_assert_ptr_null(strstr(timeline, "rank"));
}

/* Three steps of a kernel and an all-reduce, at which rank 1 is late in cycle 0 and rank 0 later.
 */
static const char *write_cycle(int rank, int cycle, int pid)
{
    struct frs_profile profile = {.pid = pid, .device = rank, .correlation = 100 * cycle};
    int work = rank == !cycle ? 300 : 100;
    for (int step = 0; step < 3; step++) {
        int start = 1000 + 5000000 * cycle + 1000 * step;
        frs_profile_launch(&profile, "gemm", start, work, "");
        frs_profile_launch(&profile, "ncclKernel_AllReduce", start + work + 1, 400 - work, "");
    }
    const char *path = frs_test_format("job/%d-%d-%d.json", pid, rank, 9 - cycle);
    mkdir("job", 0700);
    frs_write_rank(path, rank, &profile);
    return path;
}

static const char totals[] =
    "SELECT sum(span_ns), sum(idle_ns), (SELECT sum(idle_ns) FROM idle_causes), "
    "(SELECT sum(duration_ns) FROM critical_totals) FROM device_time";

FRS_TEST(cycles_are_one_process_and_the_time_between_them_counts_for_nothing)
{
    frs_assert_rows(write_cycle(0, 0, 400), totals, "2401000,1201000,1201000,2401000");
    write_cycle(0, 1, 400);
    write_cycle(0, 2, 400);
    frs_assert_rows("job", "SELECT count(*) FROM processes, threads, devices, streams", "1");
    frs_assert_rows("job", "SELECT id, process_id, start_ns, end_ns FROM windows",
                    "1,1,0,2411000\n2,1,5000000000,5002411000\n3,1,10000000000,10002411000");
    frs_assert_rows("job",
                    "SELECT count(*) FROM calls a JOIN calls b ON b.id = a.id + 1 WHERE b.start_ns "
                    "< a.start_ns",
                    "0");
    frs_assert_rows("job", totals, "7203000,3603000,3603000,7203000");
    frs_assert_contains(FRESHET("replay", "job", "--device=sim").out, "7.20 ms   7.20 ms");
    frs_assert_status(FRESHET("replay", "job", "--device=sim", "-o", "replayed.db"), 0);
    frs_assert_rows("replayed.db", "SELECT span_ns < 8e6 FROM device_time", "1");
}

FRS_TEST_LOOP(windows_outlast_an_export_and_a_second_merge, 2)
{
    write_cycle(0, 0, 400);
    write_cycle(0, 1, 400);
    frs_assert_status(FRESHET("export", "job", _i ? "--to=sqlite" : "--to=chrome", "-o", "two"), 0);
    frs_assert_status(FRESHET("import", write_cycle(0, 2, 400), "two", "-o", "t.db"), 0);
    frs_assert_rows("t.db", "SELECT count(*), max(process_id), max(end_ns) FROM windows",
                    "3,1,10002411000");
    frs_assert_rows("t.db", totals, "7203000,3603000,3603000,7203000");
}

FRS_TEST(collectives_are_matched_only_within_their_own_cycle)
{
    write_cycle(0, 0, 400);
    write_cycle(0, 1, 400);
    write_cycle(1, 1, 401);
    write_cycle(1, 2, 401);
    frs_assert_rows(
        "job",
        "SELECT start_ns / 5000000000, rank, count(*), max(peers), sum(wait_ns) FROM collectives "
        "JOIN ops ON id = op_id GROUP BY 1, 2",
        "0,0,3,1,\n1,0,3,2,0\n1,1,3,2,600000\n2,1,3,1,");
    frs_assert_rows("job", "SELECT count(clock_offset_ns) FROM processes", "0");
}

FRS_TEST(two_runs_of_a_job_are_pointed_out_and_kept_apart)
{
    for (int i = 0; i < 4; i++)
        write_cycle(i % 2, i / 2, 400 + i);
    frs_assert_contains(FRESHET("query", "job", "SELECT 1").err, "several runs");
    frs_assert_rows(
        "job", "SELECT count(DISTINCT collective_id), max(peers), sum(wait_ns) FROM collectives",
        "6,2,1200000");
}

FRS_TEST(one_pid_in_two_containers_is_two_processes)
{
    mkdir("job", 0700);
    for (int i = 0; i < 2; i++) {
        struct frs_profile profile = {.pid = 1};
        frs_profile_launch(&profile, "gemm", 100 + i, 50, "");
        frs_write_profile(frs_test_format("job/%d.json", i), "", profile.events);
    }
    frs_assert_rows("job", "SELECT count(*), (SELECT count(*) FROM windows) FROM processes", "2,0");
}

FRS_TEST(nothing_in_a_folder_is_counted_twice)
{
    const char *first = write_cycle(0, 0, 400);
    write_cycle(0, 1, 400);
    write_cycle(1, 0, 401);
    const char *wanted =
        frs_query("job", "SELECT * FROM ops; SELECT * FROM windows; SELECT * FROM processes");
    frs_assert_status(FRESHET("import", "job", "-o", "job/all.db"), 0);
    frs_assert_status(FRESHET("export", first, "--to=chrome", "-o", "job/chrome.json"), 0);
    frs_assert_status(RUN("gzip", "-k", first), 0);
    frs_write_file("job/cut.json", frs_read_file(first, NULL), 800);
    ck_assert_str_eq(
        frs_query("job", "SELECT * FROM ops; SELECT * FROM windows; SELECT * FROM processes"),
        wanted);
    frs_assert_rows("job",
                    "SELECT count(*), (SELECT value FROM meta WHERE key = 'complete') FROM notes "
                    "WHERE kind = 'warning'",
                    "4,1");
    frs_assert_contains(FRESHET("report", "job").err, "all.db is left out");
}

FRS_TEST(two_merges_that_share_a_rank_are_refused)
{
    const char *shared = write_cycle(1, 0, 401);
    frs_assert_status(FRESHET("import", write_cycle(0, 0, 400), shared, "-o", "a.db"), 0);
    frs_assert_status(FRESHET("import", write_cycle(2, 0, 402), shared, "-o", "b.db"), 0);
    frs_assert_refused(FRESHET("import", "a.db", "b.db", "-o", "t.db"), "both hold pid 401");
}

static const char merge_as_sglang_does[] =
    "import glob, gzip, json, sys\n"
    "merged = {'traceEvents': [], 'deviceProperties': []}\n"
    "for rank, path in enumerate(sorted(glob.glob(sys.argv[1] + '/*'))):\n"
    "    one = json.load(gzip.open(path))\n"
    "    merged['traceEvents'] += [e | {'pid': f\"[TP{rank:02}] {e['pid']}\"} for e in "
    "one['traceEvents']]\n"
    "    merged['deviceProperties'] += one['deviceProperties']\n"
    "    merged = one | merged\n"
    "open('merged.json', 'w').write(json.dumps(merged))\n";

FRS_TEST(a_real_job_gives_one_report_as_a_folder_a_zip_and_a_merged_file)
{
    const char *folder = frs_real_trace("kineto/dlrm_8ranks");
    frs_assert_status(RUN("python3", "-c", merge_as_sglang_does, folder), 0);
    frs_assert_status(RUN("python3", "-m", "zipfile", "-c", "job.zip", folder), 0);
    struct frs_run wanted = FRESHET("report", folder);
    frs_assert_contains(wanted.out, "rank 7");
    ck_assert_str_eq(FRESHET("report", "job.zip").out, wanted.out);
    ck_assert_str_eq(FRESHET("report", "merged.json").out, wanted.out);
    frs_assert_status(FRESHET("import", "merged.json", folder, "-o", "both.db"), 0);
    ck_assert_str_eq(FRESHET("report", "both.db").out, wanted.out);
}
