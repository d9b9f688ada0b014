/* The rules of `diff` that count what a step does: stalls, bytes, page faults, graphs, launches. */
#include <string.h>

#include "tests/gate/verdict.h"

static const char *loop(const char *calls)
{
    return frs_test_format("%s sync", repeat(frs_test_format("[step %s ]", calls), 8));
}

/* The same from base.db and from its baseline. */
static void assert_diff(int status, const char *rules)
{
    assert_verdict(FRESHET("diff", "base.db", "new.db", "--format", "csv"), status, rules);
    frs_assert_status(FRESHET("diff", "base.db", "--save", "baseline", "-f"), 0);
    assert_verdict(FRESHET("diff", "baseline", "new.db", "--format", "csv"), status, rules);
}

static const struct {
    const char *base, *new;
    int status;
    const char *rules;
} cases[] = {
    /* A stall that moves, two syncs in a row, and a sync after a copy that blocked anyway. */
    {"a@1 sync@1 b@1 c@1", "a@1 b@1 sync@1 c@1", 0, "removed-sync:1"},
    {"a@1 b@2 sync@1 sync@2 c@1", "a@1 b@2 sync c@1", 0, "removed-sync:2"},
    {"a@1 b@2 sync c@1", "a@1 b@2 sync@1 sync@2 c@1", 0, "removed-sync:1"},
    {"a@1 get@1 b@1", "a@1 down@1 b@1 sync@1", 0, "removed-sync:1"},
    /* One stall more; and as many, at the cost of an overlap. */
    {"a@1 sync@1 b@1 c@1 d@1", "a@1 b@1 sync@1 c@1 sync@1 d@1", 1, "new-sync:16 removed-sync:1"},
    /* A sync that leaves another with nothing to wait for has not replaced it. */
    {"a@1 r1@1 b@1 e1 c@1", "a@1 r1@1 sync@1 b@1 e1 c@1", 1, "new-sync:8"},
    {"a@1 b@2 sync", "a@1 sync b@2", 1, "new-sync:8 lost-overlap:8 new-overlap:7 removed-sync:1"},

    {"a@1", "a@1 down@1:64+4", 1, "new-copy:8"},
    {"up@1:64+900000 a@1", "up@1:64+4000000 a@1", 1, "new-copy:8"},
    {"up@1:64+900000 a@1", "up@1:64+1800000 a@1", 0, ""},
    {"up@1:64+4 a@1", "up@1:64+400 a@1", 0, ""},
    /* One copy becomes several. */
    {"up@1:64+800000 a@1", "up@1:64+400000 a@1 up@1:64+400000", 0, ""},
    {"a@1 DOWN@1:64+800 b@1", "a@1 DOWN@1:64+400 b@1 DOWN@1:64+400", 0, ""},
    {"a@1 DOWN@1:64+800 b@1", "a@1 DOWN@1:64+800 b@1 DOWN@1:64+4", 1, "new-pageable-copy:8"},

    {"a@1 b@1", "a@1 a@1 a@1 a@1 a@1 a@1 a@1 a@1 a@1 a@1 b@1", 0, "more-launches:1"},
};

FRS_TEST_LOOP(a_step_is_judged_by_what_it_does_in_all, FRS_COUNT(cases))
{
    write_script("base.db", loop(cases[_i].base));
    write_script("new.db", loop(cases[_i].new));
    assert_diff(cases[_i].status, cases[_i].rules);
}

FRS_TEST(values_that_are_read_in_batches_pass)
{
    write_script("base.db", repeat("[step a@1 b@1 down@1:64+4 sync@1 ]", 40));
    write_script("new.db", repeat(frs_test_format("%s [step a@1 b@1 DOWN@1:64+40 sync@1 ]",
                                                  repeat("[step a@1 b@1 ]", 9)),
                                  4));
    frs_assert_status(FRESHET("diff", "base.db", "new.db"), 0);
    frs_assert_status(FRESHET("diff", "new.db", "base.db"), 1);
}

static const char *syncs_in(int steps, int period, bool is_marked, bool is_rare)
{
    const char *script = "";
    for (int i = 0; i < steps; i++)
        script =
            frs_test_format("%s %s a@1 %s b@1 sync@1 c@1 %s", script, is_marked ? "[step" : "",
                            (i % period == 1) == is_rare ? "sync@1" : "", is_marked ? "]" : "");
    return script;
}

FRS_TEST_LOOP(a_sync_that_comes_far_more_often_is_new, 2)
{
    write_script("base.db", syncs_in(100, 10, _i, true));
    write_script("new.db", syncs_in(100, 50, _i, false));
    /* Without marks, the rare sync ends a long step, so fewer calls count as new. */
    assert_diff(1, _i ? "new-sync:1 new-sync:97" : "new-sync:1");
    write_script("new.db", syncs_in(34, 10, _i, true));
    assert_diff(0, "");
}

#define ALL_REDUCE(bytes) " ncclDevKernel_AllReduce@1+" #bytes

static const struct {
    const char *new;
    int status;
    const char *rules;
} reductions[] = {
    {"a@1 b@1" ALL_REDUCE(9000) " a@1 b@1" ALL_REDUCE(9000) " c@1", 1, "more-collectives:1"},
    /* Smaller buckets; a sum of the loss; a larger model; less accumulation. */
    {"a@1 b@1 a@1" ALL_REDUCE(4500) " b@1" ALL_REDUCE(4500) " c@1", 0, ""},
    {"a@1 b@1 a@1 b@1" ALL_REDUCE(9000) " c@1" ALL_REDUCE(4), 0, ""},
    {"a@1 b@1 a@1 b@1" ALL_REDUCE(90000) " c@1", 0, ""},
    {"a@1 b@1" ALL_REDUCE(9000) " c@1", 0, ""},
};

FRS_TEST_LOOP(a_step_that_communicates_more_often_and_more_fails, FRS_COUNT(reductions))
{
    write_script("base.db", loop("a@1 b@1 a@1 b@1" ALL_REDUCE(9000) " c@1"));
    write_script("new.db", loop(reductions[_i].new));
    assert_diff(reductions[_i].status, reductions[_i].rules);
}

/* An all-reduce on a side stream, and the wait for all that were begun. */
#define BEGIN(bytes) " r1@1 w1@2 ncclDevKernel_AllReduce@2*50+" #bytes " r2@2 "
#define AWAIT " w2@1 "
#define BUCKETS(n) " a@1" BEGIN(n) "b@1" BEGIN(n) "c@1" BEGIN(n) "d@1" BEGIN(n) AWAIT
#define PASS " a@1 b@1 c@1 d@1 "
#define FOUR(text) text text text text

/* `(` and `)` enclose a backward pass. */
static const struct {
    const char *step;
    bool has_moved;
} schedules[] = {
    {"(" PASS ")" FOUR(BEGIN(9000) AWAIT), true},
    {"(" PASS ")" FOUR(ALL_REDUCE(9000)), true},
    {"(" PASS ")" FOUR(" divide@1" BEGIN(9000)) AWAIT, true},
    /* One flat buffer, also at half the size; and one bucket. */
    {"(" PASS ") flatten@1" BEGIN(36000) AWAIT, true},
    {"(" PASS ") flatten@1" BEGIN(18000) AWAIT, true},
    {"(" PASS BEGIN(36000) AWAIT ")", true},
    /* The same; larger buckets; compression; accumulation; a sum of the loss; no collectives. */
    {"(" BUCKETS(9000) ")", false},
    {"( a@1 b@1" BEGIN(18000) "c@1 d@1" BEGIN(18000) AWAIT ")", false},
    {"(" BUCKETS(4500) ")", false},
    {FOUR("(" PASS ") f@1 ") "(" BUCKETS(9000) ")", false},
    {"(" BUCKETS(9000) ")" FOUR(ALL_REDUCE(4)), false},
    {"(" PASS ")" ALL_REDUCE(4), false},
};

enum source {
    RECORDED,
    ANNOTATED,
    ON_ONE_THREAD, /* these three are imported */
    ON_TWO_THREADS,
    WITH_HIDDEN_WAITS,
    SOURCES
};

static void write_training(const char *path, const char *step, enum source source)
{
    static const char *const passes[][2] = {{"<", ">"},
                                            {"[backward", "]"},
                                            {"[autograd::engine", "]"},
                                            {"T2 sleep*200 [autograd::engine", "] T1"},
                                            {"T2 sleep*200 [autograd::engine", "] T1"}};
    const char *script = "f@1 ";
    for (; *step; step++)
        script = *step == '(' || *step == ')'
                     ? frs_test_format("%s %s ", script, passes[source][*step == ')'])
                     : frs_test_format("%s%c", script, *step);
    struct frs_sketch *sketch = sketch_script(path, loop(frs_test_format("%s update@1", script)));
    frs_vec_each(call, &sketch->calls) {
        if (source == WITH_HIDDEN_WAITS && (*call)->action == FRS_ACTION_STREAM_WAIT)
            (*call)->stream_id = (*call)->event_id = (*call)->record_call_id = FRS_NULL;
    }
    if (source >= ON_ONE_THREAD)
        frs_assert_ok(frs_writer_meta(sketch->writer, "source", "kineto"));
    frs_sketch_write(sketch);
}

FRS_TEST_LOOP(collectives_that_leave_the_backward_pass_lose_their_overlap,
              SOURCES *FRS_COUNT(schedules))
{
    bool has_moved = schedules[_i / SOURCES].has_moved;
    write_training("base.db", "(" BUCKETS(9000) ")", _i % SOURCES);
    write_training("new.db", schedules[_i / SOURCES].step, _i % SOURCES);
    frs_assert_status(FRESHET("diff", "base.db", "--save", "baseline"), 0);
    for (int saved = 0; saved < 2; saved++) {
        struct frs_run run = FRESHET("diff", saved ? "baseline" : "base.db", "new.db");
        bool is_named = strstr(run.out, "error [lost-overlap] ncclDevKernel_AllReduce now comes "
                                        "after the backward pass");
        ck_assert_msg(is_named == has_moved, "%s", run.out);
        frs_assert_status(run, has_moved);
        ck_assert_msg(!strstr(run.out, "error [lost-dependency]"), "%s", run.out);
    }
}

#define TWO_BUCKETS " a@1 b@1" BEGIN(18000) "c@1 d@1" BEGIN(18000)

FRS_TEST(between_threads_buckets_may_change_their_size_but_must_keep_their_waits)
{
    write_training("small.db", "(" BUCKETS(9000) ")", ON_TWO_THREADS);
    write_training("large.db", "(" TWO_BUCKETS AWAIT ")", ON_TWO_THREADS);
    frs_assert_status(FRESHET("diff", "large.db", "small.db"), 0);
    write_training("loose.db", "(" TWO_BUCKETS ")", ON_TWO_THREADS);
    frs_assert_status(FRESHET("diff", "small.db", "loose.db"), 1);
    write_training("serial.db", "(" FOUR(" a@1" BEGIN(9000) AWAIT) ")", ON_TWO_THREADS);
    write_training("large.db", "( a@1 a@1" BEGIN(18000) "a@1 a@1" BEGIN(18000) AWAIT ")",
                   ON_TWO_THREADS);
    frs_assert_status(FRESHET("diff", "large.db", "serial.db"), 1);
}

FRS_TEST(a_backward_pass_that_loses_its_name_has_lost_no_overlap)
{
    write_script("base.db", loop("f@1 [backward" BUCKETS(9000) "] update@1"));
    write_script("new.db", loop("f@1 [gradients" BUCKETS(9000) "] update@1"));
    assert_diff(0, "new-range:1 removed-range:1");
}

FRS_TEST_LOOP(collectives_that_enter_the_backward_pass_must_keep_their_waits, 2)
{
    write_training("base.db", "(" PASS ")" FOUR(BEGIN(9000)) AWAIT, ON_TWO_THREADS);
    write_training(
        "new.db",
        _i ? "( a@1" BEGIN(9000) "b@1" BEGIN(9000) "c@1" BEGIN(9000) "d@1" BEGIN(9000) ")"
           : "(" BUCKETS(9000) ")",
        ON_TWO_THREADS);
    frs_assert_status(FRESHET("diff", "base.db", "new.db"), _i);
}

static void write_managed(const char *path, int64_t flags)
{
    struct frs_sketch *sketch = sketch_script(path, loop("a@1*100"));
    int64_t start_us = sketch->ops.items[2]->start_ns / 1000;
    struct frs_op_row *page = frs_sketch_op(sketch, NULL, 1, start_us + 1, start_us + 50);
    page->kind = FRS_OP_MIGRATION;
    page->stream_id = FRS_NULL;
    page->direction = FRS_DIRECTION_HTOD;
    page->bytes = 2 << 20;
    page->flags = flags;
    frs_sketch_write(sketch);
}

FRS_TEST(page_faults_fail_and_prefetched_pages_do_not)
{
    write_managed("base.db", FRS_OP_FLAG_PREFETCH);
    write_managed("new.db", 0);
    assert_diff(1, "new-page-faults:1");
    frs_assert_status(FRESHET("diff", "new.db", "base.db"), 0);
    frs_assert_status(FRESHET("diff", "new.db", "new.db"), 0);
}

enum graph {
    EAGER,
    OPAQUE,
    UNORDERED,
    ORDERED
};

/* Each step produces and consumes. A warm-up step before the capture is always eager. */
static void write_graphs(const char *path, enum graph graph)
{
    struct frs_sketch *sketch = frs_sketch_begin(path);
    for (int64_t step = 0; step < 8; step++) {
        int64_t at = 100 * step;
        frs_sketch_range(sketch, "step", 1, at, at + 90);
        bool is_eager = graph == EAGER || step == 0;
        struct frs_call_row *launch =
            is_eager ? NULL : frs_sketch_call(sketch, FRS_ACTION_GRAPH_LAUNCH, 1, at + 1, at + 2);
        for (int64_t node = 1; node <= (launch && graph == OPAQUE ? 1 : 2); node++) {
            const char *name = node == 1 ? "produce" : "consume";
            int64_t start = at + 20 * node;
            if (!launch) {
                frs_sketch_named(sketch, name, 1, at + 2 * node, start, start + 10);
                continue;
            }
            struct frs_op_row *op = frs_sketch_op(sketch, launch, node, start, start + 10);
            op->name = frs_writer_text(sketch->writer, graph == OPAQUE ? NULL : name);
            op->kind = graph == OPAQUE ? FRS_OP_GRAPH : FRS_OP_KERNEL;
            op->graph_id = launch->graph_id = 1;
            op->graph_node = graph == OPAQUE ? FRS_NULL : node;
        }
    }
    struct frs_graph_edge_row edge = frs_null_graph_edge;
    edge.graph_id = edge.from_node = 1;
    edge.to_node = 2;
    if (graph == ORDERED)
        frs_writer_add(sketch->writer, FRS_TABLE_GRAPH_EDGES, &edge);
    frs_sketch_write(sketch);
}

FRS_TEST_LOOP(work_that_leaves_its_graph_fails, 2)
{
    write_graphs("base.db", _i ? OPAQUE : ORDERED);
    write_graphs("new.db", EAGER);
    assert_diff(1, "lost-graph:1");
    assert_verdict(FRESHET("diff", "new.db", "base.db", "--format", "csv"), 0, "");
}

/* As PyTorch has it done: a warm-up on a side stream, and then all else on the default one. */
FRS_TEST(work_that_leaves_its_graph_has_not_moved_to_the_default_stream)
{
    frs_write_text("baseline",
                   "freshet-baseline version=2\nprocess \"rank 0\"\nrange \"\"\n"
                   "  kernel \"a\" stream=\"#1\" runs=3 trips=3\n"
                   "  kernel \"b\" stream=\"#1\" runs=3 trips=3\n"
                   "  graph \"graph launch\" lane=1 stream=default runs=many trips=many\n"
                   "    default-stream\n    contains \"a\"\n    contains \"b\"\n"
                   "  loop\n    launches per-step=1\n"
                   "    graphed \"a\" per-step=1\n    graphed \"b\" per-step=1\nend\n");
    assert_verdict(FRESHET("diff", "baseline", write_script("new.db", repeat("a@0 b@0", 9)),
                           "--format", "csv"),
                   1, "lost-graph:1");
}

FRS_TEST(two_trips_in_which_a_shorter_step_is_found_have_no_more_syncs)
{
    const char *body = "k2@3 get@3 w2@4 k0@0 k1@0 k2@0 w1@3 sync w3@0 sync@2 sync@3 w0@3 set@2 "
                       "k0@0 w2@3 r0@2 k0@4 k1@3 r0@3 e2 k2@2 w3@2 k1@0 k2@2";
    const char *form = "new0:2 new1:2 new2:2 new3:2 %s";
    frs_assert_status(
        DIFF(frs_test_format(form, repeat(body, 5)), frs_test_format(form, repeat(body, 2))), 0);
}

FRS_TEST(one_launch_less_of_one_of_two_kernels_leaves_a_step_its_length)
{
    const char *form = "k2@0 k2@2 sync k1@0 k1@2 set@2 %s sync k1@2 k2@0 k1@2 k2@2 set@2 k1@2 k2@2";
    const char *more = repeat(frs_test_format(form, "k1@2"), 6);
    const char *fewer = repeat(frs_test_format(form, ""), 5);
    frs_assert_status(
        DIFF(frs_test_format("blocking@2 %s", more), frs_test_format("blocking@2 %s", fewer)), 0);
}

FRS_TEST(a_baseline_of_version_1_knows_its_graphs_and_copies)
{
    frs_write_text("baseline",
                   "freshet-baseline version=1\nrange \"\"\n  enter \"step\" runs=many\n"
                   "range \"step\" instances=many runs=many\n  graph \"graph launch\" runs=many\n"
                   "    contains \"produce\"\n    contains \"consume\"\nend\n");
    write_graphs("new.db", EAGER);
    assert_verdict(FRESHET("diff", "baseline", "new.db", "--format", "csv"), 1, "lost-graph:1");
    write_graphs("new.db", ORDERED);
    assert_verdict(FRESHET("diff", "baseline", "new.db", "--format", "csv"), 0, "");
    frs_write_text("baseline",
                   "freshet-baseline version=1\nrange \"\"\n  kernel \"a\" runs=many trips=many\n"
                   "    after \"a\" by=stream when=-y\nend\n");
    assert_verdict(FRESHET("diff", "baseline", write_script("new.db", repeat("a@1 down@1", 8)),
                           "--format", "csv"),
                   1, "new-copy:8");
}

FRS_TEST(a_dependency_that_is_lost_inside_a_graph_fails)
{
    write_graphs("base.db", ORDERED);
    write_graphs("new.db", UNORDERED);
    assert_diff(1, "lost-dependency:1");
    frs_assert_contains(FRESHET("diff", "baseline", "new.db").out,
                        "in a graph, consume no longer waits for produce");
    frs_assert_status(FRESHET("diff", "new.db", "base.db"), 0);
}

FRS_TEST(what_changed_stands_above_the_findings)
{
    write_script("base.db", loop("up@1:64+2000 _Z4gemmIfEvv@1*100 [host sleep*10 ] b@1"));
    write_script("new.db", loop("up@1:64+2000 _Z4gemmIfEvv@1*300 [host sleep*70 ] b@1 x@1 sync@1"));
    const char *out =
        RUN("sh", "-c", "\"$0\" diff base.db new.db | tr -s ' '", frs_built("freshet")).out;
    static const char *const lines[] = {"\nGPU busy 110.0 us 315.0 us +186%\n",
                                        "\nlaunches 3 4 +33%\n",
                                        "\nsyncs 0 1 new\n",
                                        "\nuploaded 2 kB 2 kB",
                                        "\nGPU time of gemm 100.0 us 300.0 us +200%\n",
                                        "\nhost time of host 11.0 us 71.0 us +545%\n",
                                        "\nCompared 100% of the new run's 32 steady ops.\n",
                                        "error [new-sync]",
                                        "not shown: 1 added-kernel;"};
    for (size_t i = 0; i < FRS_COUNT(lines); i++) {
        frs_assert_contains(out, lines[i]);
        out = strstr(out, lines[i]) + 1;
    }
    frs_assert_status(FRESHET("diff", "base.db", "--save", "baseline"), 0);
    out = FRESHET("diff", "baseline", "new.db", "--format", "json").out;
    frs_assert_contains(out, "\"figure\": \"launches\", \"name\": null, \"unit\": \"count\", "
                             "\"base\": {\"typical\": 3, \"low\": 3, \"high\": 3}");
    ck_assert(!strstr(out, "\"ns\""));
}

static const char *const pairs[][2] = {
    {"../pairs/graph_whole.before.json.gz", "../pairs/graph_whole.after.json.gz"},
    {"../pairs/sync_item.before.json.gz", "../pairs/sync_item.after.json.gz"},
    {"../pairs/sync_redundant.before.sqlite", "../pairs/sync_redundant.after.sqlite"},
    {"../pairs/sync_one_of_two.before.sqlite", "../pairs/sync_one_of_two.after.sqlite"},
    {"kineto/pg509_blocking.json.gz", "kineto/pg509_nonblocking.json.gz"},
    /* These change only how long things take. */
    {"../pairs/loader_2020.before.json.gz", "kineto/old_bare_array.json.gz"},
    {"../pairs/kernel_blocksize.before.sqlite", "../pairs/kernel_blocksize.after.sqlite"},
    {"../pairs/kernel_copybound.before.sqlite", "../pairs/kernel_copybound.after.sqlite"},
};

FRS_TEST_LOOP(real_improvements_pass_and_undoing_them_fails, FRS_COUNT(pairs))
{
    frs_assert_status(FRESHET("import", frs_real_trace(pairs[_i][0]), "-o", "before.db"), 0);
    frs_assert_status(FRESHET("import", frs_real_trace(pairs[_i][1]), "-o", "after.db"), 0);
    frs_assert_status(FRESHET("diff", "before.db", "after.db"), 0);
    frs_assert_status(FRESHET("diff", "after.db", "before.db"), _i < 5);
}
