/* A framework's operators and backward passes, from a mock of PyTorch. */
#include <stdlib.h>

#include "tests/cupti/traced.h"

/* Each kernel, a range that it belongs to, and how often. */
#define MEMBERS(condition)                                                       \
    "SELECT grid_x, r.name, count(*) FROM ops o JOIN op_ranges ON op_id = o.id " \
    "JOIN ranges r ON r.id = range_id WHERE " condition " GROUP BY 1, 2"

static const char *framework(void)
{
#ifndef __x86_64__
    frs_test_skip("operators are recorded only on x86-64");
#endif
    frs_use_driver();
    setenv("MOCK_TORCH", PROGRAM("libtorch_cpu.so"), true);
    return PROGRAM("framework");
}

FRS_TEST_LOOP(only_operators_that_make_a_call_are_kept, 2)
{
    RECORD(PATH_OPTION(_i), "--", framework(), "eager");
    assert_whole();
    assert_rows("SELECT r.name, r.kind, p.name, r.end_ns > r.start_ns FROM ranges r "
                "LEFT JOIN ranges p ON p.id = r.parent_id ORDER BY r.start_ns",
                "step,annotation,,1\naten::linear,operator,step,1\n"
                "aten::addmm,operator,aten::linear,1");
    assert_rows("SELECT grid_x, r.name FROM ops JOIN calls c ON c.id = call_id "
                "JOIN ranges r ON r.id = range_id ORDER BY 1",
                "1,aten::addmm\n2,aten::linear\n3,step");
}

FRS_TEST_LOOP(operators_can_be_left_out, 2)
{
    const char *program = framework();
    if (_i)
        succeeded(RUN(PRELOAD, "FRESHET_OUTPUT=t.db", "FRESHET_NO_OPERATORS=1", program, "eager"));
    else
        RECORD("--no-operators", "--", program, "eager");
    assert_whole();
    assert_rows("SELECT name FROM ranges", "step");
}

FRS_TEST_LOOP(a_release_that_was_not_checked_is_left_alone, 2)
{
    const char *program = framework(), *minor = _i ? "9" : "99";
    setenv("MOCK_TORCH_MINOR", minor, true);
    const char *said = frs_test_format("the operators of PyTorch 2.%s are left out", minor);
    frs_assert_contains(RECORD("--", program, "two-trainers").err, said);
    frs_assert_contains(frs_query("t.db", "SELECT message FROM notes WHERE kind = 'unknown'"),
                        said);
    assert_rows("SELECT (SELECT count(*) FROM ranges WHERE kind = 'operator'), count(*) FROM ops",
                "0,6");
    frs_assert_status(FRESHET("check", "t.db"), 0);
}

FRS_TEST(a_framework_that_is_loaded_after_cuda_has_started_is_found)
{
    RECORD("--", framework(), "imported-late");
    assert_rows(MEMBERS("1"), "1,aten::fill_,1");
}

FRS_TEST(operators_may_end_out_of_turn)
{
    RECORD("--", framework(), "out-of-turn");
    assert_rows("SELECT grid_x, r.name FROM ops JOIN calls c ON c.id = call_id JOIN ranges r "
                "ON c.start_ns BETWEEN r.start_ns AND r.end_ns ORDER BY 1, 2",
                "1,first\n1,second\n2,second");
}

FRS_TEST(operators_that_nest_too_deep_leave_the_others_whole)
{
    RECORD("--", framework(), "deep");
    assert_rows("SELECT count(*), count(end_ns) FROM ranges", "257,257");
    assert_rows(MEMBERS("grid_x = 2"), "2,after,1");
}

FRS_TEST_LOOP(ranges_of_emit_nvtx_are_operators_once_and_without_their_numbers, 2)
{
    RECORD(_i ? "--no-operators" : "-f", "--", framework(), "emitting");
    assert_whole();
    assert_rows("SELECT replace(name, ',', '+'), kind FROM ranges WHERE end_ns > 0 ORDER BY id",
                "request+ seq = 3,annotation\naten::mm,operator\n"
                "aten::relu+ sizes = [[2+ 3]],operator");
    assert_rows("SELECT count(*) FROM processes", "1");
}

FRS_TEST(a_range_of_emit_nvtx_opens_the_window)
{
    RECORD("--range=aten::relu*", "--", framework(), "emitting");
    assert_rows("SELECT grid_x, substr(r.name, 1, 10) FROM ops, ranges r", "2,aten::relu");
}

FRS_TEST(a_backward_pass_belongs_to_the_range_that_called_it)
{
    RECORD("--", framework(), "two-trainers", "200");
    assert_whole();
    assert_rows(MEMBERS("r.kind = 'annotation'"),
                "1,first,200\n10,first,400\n11,first,200\n20,second,200\n30,first,200");
    assert_rows("SELECT grid_x, count(caller_thread_id) FROM ops JOIN calls c ON c.id = call_id "
                "WHERE grid_x IN (1, 20) GROUP BY 1",
                "1,0\n20,200");
}

FRS_TEST(operators_are_neither_steps_nor_scopes)
{
    RECORD("--", framework(), "one-trainer", "5");
    assert_rows("SELECT name, count(*), sum(ops) FROM steps GROUP BY 1", "first,5,25");
    succeeded(FRESHET("diff", "t.db", "--save", "with"));
    RECORD("--no-operators", "--", framework(), "one-trainer", "5");
    succeeded(FRESHET("diff", "t.db", "--save", "without"));
    ck_assert_str_eq(RUN("grep", "^range", "with").out, RUN("grep", "^range", "without").out);
}

FRS_TEST(a_node_of_a_graph_has_the_operator_that_it_was_captured_in)
{
    RECORD("--", framework(), "captured");
    assert_whole();
    assert_rows(MEMBERS("1"), "1,aten::mm,3\n1,step,3\n2,aten::relu,3\n2,step,3");
    assert_rows("SELECT name, ops FROM range_time ORDER BY 1", "aten::mm,3\naten::relu,3\nstep,6");

    RECORD("--range=step", "--", framework(), "captured");
    assert_rows("SELECT count(*), count(captured_call_id) FROM ops", "6,0");
}
