/* Several inputs as one trace. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "tests/import/samples.h"

#define BASE_NS INT64_C(1711964646000000000)

static void write_ranks(void)
{
    mkdir("job", 0700);
    frs_write_text("job/a.json", frs_sample_profile(1, BASE_NS));
    frs_write_text("job/b.json", frs_sample_profile(0, BASE_NS + 7));
}

FRS_TEST(ranks_are_ordered_aligned_and_keep_their_own_references)
{
    write_ranks();
    frs_assert_status(FRESHET("import", "job", "-o", "t.db"), 0);
    frs_assert_rows("t.db",
                    "SELECT p.id, rank, min(start_ns) FROM processes p JOIN ranges ON process_id = "
                    "p.id GROUP BY 1",
                    "1,0,7\n2,1,0");
    ck_assert_int_eq(frs_query_int("t.db", "SELECT value FROM meta WHERE key = 'origin_unix_ns'"),
                     BASE_NS + 1000500);
    frs_assert_rows("t.db",
                    "SELECT id, thread_id, record_call_id, event_id, stream_id, source_stream_id, "
                    "stack_id, range_id FROM calls WHERE action = 'stream_wait'",
                    "3,1,2,1,1,2,1,1\n10,2,9,2,4,5,3,3");
    frs_assert_rows("t.db",
                    "SELECT count(*) FROM ops o JOIN calls c ON c.id = call_id JOIN streams s ON "
                    "s.id = o.stream_id "
                    "JOIN devices d ON d.id = o.device_id WHERE c.process_id = s.process_id AND "
                    "d.process_id = s.process_id",
                    "8");
    frs_assert_rows("t.db",
                    "SELECT value FROM meta WHERE key IN ('complete', 'source') ORDER BY key",
                    "1\nkineto");
}

FRS_TEST(profiles_and_traces_mix_and_a_file_counts_once)
{
    write_ranks();
    frs_assert_status(FRESHET("import", "job/b.json", "-o", "b.db"), 0);
    frs_assert_status(FRESHET("import", "job/a.json", "b.db", "./b.db", "-o", "t.db"), 0);
    ck_assert_str_eq(frs_sample_dump("t.db"), frs_sample_dump("job"));
    frs_assert_status(FRESHET("import", "b.db", "-o", "copy.db"), 0);
    ck_assert_str_eq(frs_sample_dump("copy.db"), frs_sample_dump("b.db"));
}

FRS_TEST(other_files_in_a_folder_are_named_and_passed_over)
{
    write_ranks();
    frs_write_text("job/README", "two ranks");
    mkdir("job/logs", 0700);
    struct frs_run run = FRESHET("import", "job", "-o", "job/all.db");
    frs_assert_contains(run.err, "skipped: README: not a trace");
    frs_assert_rows(
        "job/all.db",
        "SELECT count(*), (SELECT value FROM meta WHERE key = 'complete') FROM processes", "2,1");
    frs_assert_refused(FRESHET("import", "job/a.json", "job/README", "-o", "t.db"),
                       "job/README: not a trace");
    frs_assert_refused(FRESHET("import", "job/logs", "-o", "t.db"),
                       "no trace in the folder job/logs");
}

FRS_TEST(a_rank_in_a_folder_is_not_replaced_by_the_merge_of_the_rest)
{
    static const char cause[] = "both an input and the output";
    write_ranks();
    frs_assert_refused(FRESHET("import", "job", "-fo", "job/b.json"), cause);
    ck_assert_str_eq(frs_read_file("job/b.json", NULL), frs_sample_profile(0, BASE_NS + 7));
    frs_assert_status(FRESHET("import", "job/b.json", "-o", "job/b.db"), 0);
    ck_assert_int_eq(remove("job/b.json"), 0);
    frs_assert_refused(FRESHET("import", "job", "-fo", "job/b.db"), cause);
    frs_assert_rows("job/b.db", "SELECT rank FROM processes", "0");
    ck_assert_str_eq(RUN("ls", "job").out, "a.json\nb.db\n");
}

FRS_TEST_LOOP(a_rank_that_was_killed_makes_the_whole_incomplete, 3)
{
    static const size_t kept_bytes[] = {0, 60, 1500};
    write_ranks();
    frs_write_file("job/c.json", frs_sample_profile(2, BASE_NS), kept_bytes[_i]);
    frs_assert_status(FRESHET("import", "job", "-o", "t.db"), 0);
    frs_assert_rows("t.db", "SELECT value FROM meta WHERE key = 'complete'", "0");
    frs_assert_rows("t.db", "SELECT substr(message, 1, 7) FROM notes WHERE kind = 'problem'",
                    "c.json:");
}

FRS_TEST(one_process_of_a_trace_keeps_its_ids_and_takes_a_shift)
{
    write_ranks();
    frs_assert_status(FRESHET("import", "job", "-o", "t.db"), 0);
    frs_assert_status(FRESHET("import", "t.db", "--process=2", "--shift=5ns", "-o", "one.db"), 0);
    frs_assert_rows("one.db", "SELECT p.id, rank, min(start_ns) FROM processes p, ranges", "2,1,5");
    frs_assert_rows("one.db", "SELECT id FROM calls WHERE action = 'stream_wait'", "10");
    frs_assert_rows("one.db", "SELECT count(*) FROM ops", "4");
    ck_assert_int_eq(frs_query_int("one.db", "SELECT value FROM meta WHERE key = 'origin_unix_ns'"),
                     BASE_NS + 1000500 - 5);
    frs_assert_refused(FRESHET("import", "t.db", "--process=3", "-o", "x.db"),
                       "t.db has no process 3");
}

FRS_TEST(provenance_names_each_input_and_collectives_alone_are_incomplete)
{
    write_ranks();
    struct frs_run run = FRESHET("import", "job", "--only-collectives", "--provenance",
                                 "--format=csv", "-o", "t.db");
    ck_assert_str_eq(run.out, "process_id,rank,input,input_process_id,shift_ns\n"
                              "1,0,b.json,1,7\n2,1,a.json,1,0\n");
    frs_assert_rows("t.db", "SELECT count(*), (SELECT count(*) FROM ranges) FROM calls", "0,0");
    frs_assert_rows("t.db", "SELECT value FROM meta WHERE key = 'complete'", "0");
}
