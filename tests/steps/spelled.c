/*
 * Programs are spelled with a character a call:
 *
 *     a to z   a kernel        ^ ! .   an upload, a download, a sync     + ?   an allocation, a
 * poll U        an optimizer    C @     a capture, a graph launch         < >   around a backward
 * pass
 *     (...)N   N times         [name:...]  an annotation                 {name:...}  an operator
 */
#include <string.h>

#include "schedule/load/load.h"
#include "schedule/steps/steps.h"
#include "tests/sketch/sketch.h"

struct speller {
    struct frs_sketch *sketch;
    int64_t now_us;
    uint64_t seed; /* of the times; 0 for even ones */
    bool is_backward;
};

static void add_call(struct speller *s, char letter)
{
    static const char letters[] = "^!.+?C@";
    static const enum frs_action actions[] = {
        FRS_ACTION_MEMCPY,       FRS_ACTION_MEMCPY,       FRS_ACTION_STREAM_SYNC,
        FRS_ACTION_ALLOC,        FRS_ACTION_STREAM_QUERY, FRS_ACTION_GRAPH_INSTANTIATE,
        FRS_ACTION_GRAPH_LAUNCH,
    };
    const char *special = strchr(letters, letter);
    int64_t at_us = s->now_us + 1;
    struct frs_call_row *call = frs_sketch_call(
        s->sketch, special ? actions[special - letters] : FRS_ACTION_LAUNCH, 1, at_us, at_us + 1);
    if (s->is_backward) {
        call->thread_id = 2;
        call->caller_thread_id = 1;
    }
    int ops = letter == '@' ? 6 : !strchr(".+?C", letter);
    for (int i = 0; i < ops; i++) {
        struct frs_op_row *op = frs_sketch_op(s->sketch, call, 1, at_us + 1 + i, at_us + 2 + i);
        op->name = frs_writer_text(s->sketch->writer, letter == 'U' ? "multi_tensor_apply_kernel"
                                                                    : (char[]){letter, 0});
        if (letter == '^')
            frs_sketch_copy(op, FRS_MEMORY_KIND_PINNED, FRS_MEMORY_KIND_DEVICE);
        else if (letter == '!')
            frs_sketch_copy(op, FRS_MEMORY_KIND_DEVICE, FRS_MEMORY_KIND_PINNED);
    }
    s->now_us += 10 + (s->seed ? INT64_C(1) << frs_random(&s->seed, 16) : 0);
}

static const char *spell(struct speller *s, const char *text);

static const char *spell_range(struct speller *s, const char *text)
{
    const char *colon = strchr(text, ':');
    struct frs_range_row range = frs_null_range;
    range.process_id = 1;
    range.thread_id = s->is_backward ? 2 : 1;
    range.kind = *text == '[' ? FRS_RANGE_ANNOTATION : FRS_RANGE_OPERATOR;
    range.name = frs_writer_label(s->sketch->writer,
                                  frs_test_format("%.*s", (int)(colon - text - 1), text + 1));
    range.start_ns = 1000 * s->now_us++;
    text = spell(s, colon + 1);
    range.end_ns = 1000 * s->now_us++;
    range.id = ++s->sketch->last_ids[FRS_TABLE_RANGES];
    frs_writer_add(s->sketch->writer, FRS_TABLE_RANGES, &range);
    return text;
}

static const char *spell_loop(struct speller *s, const char *text)
{
    const char *close = text;
    for (int depth = 1; depth;) {
        close++;
        depth += (*close == '(') - (*close == ')');
    }
    char *after;
    for (long count = strtol(close + 1, &after, 10); count > 0; count--)
        spell(s, text + 1);
    return after;
}

/* Up to and past a closing bracket, or to the end. */
static const char *spell(struct speller *s, const char *text)
{
    while (*text && !strchr(")]}", *text)) {
        if (*text == '(') {
            text = spell_loop(s, text);
        } else if (*text == '[' || *text == '{') {
            text = spell_range(s, text);
        } else {
            if (*text == '<' || *text == '>')
                s->is_backward = *text == '<';
            else if (*text != ' ')
                add_call(s, *text);
            text++;
        }
    }
    return text + (*text != '\0');
}

struct found {
    char *loops;  /* the steps of each, and how many are warm-up and partial: "10w1 4" */
    char *phases; /* a letter for each call: s, w, S (steady), p or t */
};

static struct found find(const char *program, uint64_t seed)
{
    struct speller speller = {frs_sketch_begin("t.db"), .seed = seed};
    spell(&speller, program);
    frs_sketch_write(speller.sketch);
    struct frs_trace *trace;
    struct frs_schedule *schedule;
    struct frs_steps *steps;
    frs_assert_ok(frs_trace_open("t.db", &trace));
    frs_assert_ok(frs_schedule_load(trace, NULL, &schedule));
    frs_assert_ok(frs_steps_find(schedule, &steps));
    struct found found = {"", frs_test_keep(calloc(schedule->call_count + 1, 1))};
    frs_vec_each(loop, &steps->loops) {
        int by_phase[FRS_PHASE_TEAR_DOWN] = {0};
        for (uint32_t i = 0; i < loop->step_count; i++)
            by_phase[steps->steps.items[loop->first_step + i].phase]++;
        int warm = by_phase[FRS_PHASE_WARM_UP], partial = by_phase[FRS_PHASE_PARTIAL];
        found.loops = frs_test_format("%s%s%u%s%s", found.loops, *found.loops ? " " : "",
                                      loop->step_count, warm ? frs_test_format("w%d", warm) : "",
                                      partial ? frs_test_format("p%d", partial) : "");
    }
    for (uint32_t call = 0; call < schedule->call_count; call++)
        found.phases[call] = "swSpt"[frs_phase_of_call(steps, call)];
    frs_steps_free(steps);
    frs_schedule_free(schedule);
    frs_trace_close(trace);
    return found;
}

#define LOAD "+(^.)12 "
#define FORWARD "^e(abc)6hl"
#define PASS FORWARD "<mn(fg)6o>"
#define TRAIN PASS "U"
#define EVALUATE FORWARD "r!."

static const struct {
    const char *what, *program, *loops;
} programs[] = {
    {"one kernel", "(a)50", "50"},
    {"a kernel several times a step", "(aaa.)20", "20"},
    {"kernels that each recur in a step", "((ab)5(cd)5)9", "9"},
    {"an inner solver", "(^(ab)10!.)7", "7"},
    {"training", LOAD "(" TRAIN ")5", "5"},
    {"two steps", LOAD "(" TRAIN ")2", "2"},
    {"weights that are initialised on the device", "(uv)20(" TRAIN ")5", "5"},
    {"an optimizer's first step", LOAD PASS "+(z)30U(" TRAIN ")5", "6w1"},
    {"buckets that are rebuilt in the second",
     LOAD PASS "+U" FORWARD "^!.^!.<mn(fg)6o>U"
               "(" TRAIN ")4",
     "6w2"},
    {"autotuning in an operator", LOAD "^{conv:(xy.)200}bcd(^{conv:y}bcd)5", "6w1"},
    {"gradient accumulation", LOAD "((" PASS ")4U)6", "6"},
    {"accumulation with a plain optimizer",
     LOAD "((" PASS ")4[Optimizer.step#SGD.step:{add:u}{mul:v}])6", "6"},
    {"accumulation on one thread", LOAD "((^abcdefg)4U)6", "6"},
    {"logging", LOAD "((" TRAIN ")10nq!.)4", "40"},
    {"logging of each weight", LOAD "((" TRAIN ")10(n!.)4)4", "40"},
    {"layers that upload their weights", "(pq(^ab)4stuvwxyz)10", "10"},
    {"logging with no backward pass", "((abcd)10r!.)4", "40"},
    {"epochs with evaluation", LOAD "((" TRAIN ")8(" EVALUATE ")3)3", "24 9"},
    {"evaluation that is small beside steps that accumulate",
     LOAD "(((" PASS ")8U)5(" FORWARD ")3!.)3", "15 9"},
    {"evaluation as long as a step that accumulates", LOAD "(((" PASS "t)2U)5(" FORWARD "t)3!.)3",
     "15 9"},
    {"a short evaluation at the end", LOAD "(" TRAIN ")30(" EVALUATE ")2", "30 2"},
    {"a checkpoint at the end", LOAD "(" TRAIN ")5(!.)30", "5"},
    {"a last short batch", LOAD "(" TRAIN ")7^e(xbc)6hl<mn(fg)6o>U", "8"},
    {"shapes that pick other kernels",
     "({mm:a}{add:b}{relu:c}{mm:xy}{add:b}{relu:c}{mm:z}{add:w}{relu:c})1({mm:p}{add:b}{relu:c})4",
     "7"},
    {"decoding", LOAD "(e(abcd)12hs)20", "20"},
    {"decoding for several requests", LOAD "(^p(wxyz)12hs(e(abcd)12hs!.)15)3", "45"},
    {"a sync in each layer", LOAD "(e(abc!.d)12hs)20", "20"},
    {"two models that take turns",
     LOAD "(^abab<fgfg>U"
          "xab<fg>U)12",
     "12"},
    {"sequences of any length",
     LOAD "^z(ab)9l<m(fg)9>U^z(ab)3l<m(fg)3>U^z(ab)20l<m(fg)20>U^z(ab)6l<m(fg)6>U", "4"},
    {"three models in turn",
     LOAD "(^ab<fg>U)3" LOAD "(^abcd<fgh>qU)3" LOAD "(^xyzxyw<mnomnop>rsU)3", "3 3 3"},
    {"a little training and much evaluation", LOAD "(" TRAIN ")3(" EVALUATE ")40", "3 40"},
    {"inference with no input or output", LOAD "(ababa)25", "25"},
    {"inference that is read back", LOAD "(abababa!.)25", "25"},
    {"inference through stages", LOAD "(abcp(abcabdc)2(abcababdcabcabdc)3qr)10", "10"},
    {"one pass through stages", LOAD "^(abc)4p(abc)3d(abc)5qr!.", ""},
    {"graph launches", LOAD "C(^@)30.", "30"},
    {"eager steps before a capture", LOAD "(" TRAIN ")3.C(@)10.", "10"},
    {"eager steps before each of two captures", LOAD "((abcd)3.C)2(^@!.)40", "40"},
    {"polls", "abc?abc????abcabc??abc?ab?cabc", "7"},
    {"a solver that converges when it will", "x(ab!.)3gh(ab!.)9gk(ab!.)2gh(ab!.)14gh(ab!.)5gk",
     "33"},
    {"products and then copies", "(ab)100(!.)20(^.)20", "100 20 20"},
    {"a sweep over models", "(" LOAD PASS "+U(" TRAIN ")4)3", "5w1 5w1 5w1"},
    {"a profile that is cut at both ends", "<(fg)3o>U(" TRAIN ")4^e(abc)2", "4"},
    {"no loop", "+^^abcd!.", ""},
    {"a loaded model that runs once", LOAD "abcdefg!.", ""},
    {"one pass forward and back", LOAD TRAIN, ""},
    {"a profile of one forward pass", "^^e(abcd)12hs!.", ""},
    {"a loop over a block", "+^^e(abcd)12hs!.", "12"},
    {"repetition within one operator", "{solve:(ab.)50}", ""},
    {"marked steps", LOAD "([step:" TRAIN "])3", "3"},
    {"marks that hold a loop of their own", "([train_step:(ab)5])3", "3"},
    {"marks of any name", "([frame:(ab)5])3", "3"},
    {"marked epochs", "([epoch:(abc)10])3", "30"},
    {"marked epochs and steps", "([epoch 1:([iteration 7:abc])10])3", "30"},
    {"marked halves of an epoch", LOAD "([train:(" TRAIN ")8][validate:(" EVALUATE ")3])2", "16 6"},
    {"marked layers", "(e([layer3:abcd])12hs)5", "5"},
    {"a library's ranges", "(x[ncclAllReduce:n][ncclAllReduce:n][ncclAllReduce:n].)5", "5"},
    {"marks on a part of the step", "(" FORWARD "<mn(fg)6o>[optimizer_step:U])4", "4"},
    {"one profiler step", "[ProfilerStep#3:(abc)9]", "1"},
    {"profiler steps filed as operators", "{ProfilerStep#3:abc}{ProfilerStep#4:abc}", "2"},
    {"a profiler that stops in a step", "([ProfilerStep#3:abcde])3[ProfilerStep#6:a].", "4p1"},
    {"a profiler step with nothing in it", "[ProfilerStep#1:abc][ProfilerStep#2:]", "2p1"},
    {"a marked loop that goes on as a graph", "([step:abcdef])3[step:.C@]([step:@])6", "10w4"},
    {"a flaw in the first half of a run", "([step:ab!.c])10([step:abc])10", "20"},
};

FRS_TEST_LOOP(the_steps_of_a_program_are_found_whatever_the_times, FRS_COUNT(programs))
{
    struct found even = find(programs[_i].program, 0);
    ck_assert_msg(strcmp(even.loops, programs[_i].loops) == 0, "%s: '%s', not '%s'",
                  programs[_i].what, even.loops, programs[_i].loops);
    ck_assert_str_eq(find(programs[_i].program, _i + 1).phases, even.phases);
}

FRS_TEST(every_call_has_a_phase)
{
    ck_assert_str_eq(find("+^. a+b. (ab.)3 !.", 0).phases, "sss"
                                                           "wwww"
                                                           "SSSSSSSSS"
                                                           "tt");
    ck_assert_str_eq(find("+^.ab!.", 0).phases, "SSSSSSS");
}

FRS_TEST(what_follows_each_marked_step_is_part_of_it)
{
    ck_assert_str_eq(find("^. ([step:ab]!.)3 x.", 0).phases, "ss"
                                                             "SSSS"
                                                             "SSSS"
                                                             "SSSS"
                                                             "tt");
}

FRS_TEST(of_more_loops_than_are_searched_for_none_is_excused)
{
    char *program = "";
    for (int i = 0; i < 40; i++)
        program = frs_test_format("%s({op%d:a}.)9", program, i);
    ck_assert_ptr_null(strpbrk(strchr(find(program, 0).phases, 'S'), "st"));
}

static char *random_letters(uint64_t *seed, uint64_t count, const char *alphabet)
{
    char *text = frs_test_keep(calloc(count + 1, 1));
    for (uint64_t i = 0; i < count; i++)
        text[i] = alphabet[frs_random(seed, strlen(alphabet))];
    return text;
}

FRS_TEST_LOOP(random_models_with_calls_added_here_and_there_have_their_steps, 40)
{
    uint64_t seed = _i + 1;
    char *forward =
        frs_test_format("^e(%s)%dh", random_letters(&seed, 2 + frs_random(&seed, 9), "abcdij"),
                        2 + (int)frs_random(&seed, 12));
    char *backward =
        frs_test_format("<m(%s)%d>U", random_letters(&seed, 2 + frs_random(&seed, 9), "fgab"),
                        2 + (int)frs_random(&seed, 12));
    int count = 4 + (int)frs_random(&seed, 20);
    char *program = LOAD;
    for (int i = 0; i < count; i++)
        program = frs_test_format("%s%s%s%s", program, forward,
                                  frs_random(&seed, 5) ? "" : random_letters(&seed, 2, "xyz!."),
                                  backward);
    char *rest;
    ck_assert_msg(strtol(find(program, 0).loops, &rest, 10) == count && !strchr(rest, ' '), "%s",
                  program);
}

FRS_TEST_LOOP(any_string_of_calls_gives_steps_that_follow_each_other, 20)
{
    uint64_t seed = _i + 1;
    find(random_letters(&seed, 300, &"<>@C+?^!.cba"[_i % 11]), _i);
    ck_assert_int_eq(frs_query_int("t.db",
                                   "SELECT count(*) FROM steps a JOIN steps b USING (loop) "
                                   "WHERE b.number = a.number + 1 AND b.start_ns < a.end_ns"),
                     0);
    ck_assert_int_le(frs_query_int("t.db", "SELECT coalesce(sum(ops), 0) FROM steps"),
                     frs_query_int("t.db", "SELECT count(*) FROM ops"));
}

FRS_TEST(a_step_is_not_charged_with_the_work_before_it)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_op(s, NULL, 1, 0, 500);
    for (int64_t i = 0; i < 3; i++) {
        frs_sketch_range(s, "step", 1, 10 * i, 10 * i + 9);
        frs_sketch_kernel(s, 1, 10 * i + 2, 500 + 100 * i, 600 + 100 * i);
    }
    frs_sketch_write(s);
    ck_assert_str_eq(frs_query("t.db", "SELECT group_concat(duration_ns / 1000, ' ') FROM steps"),
                     "100 100 100");
}

FRS_TEST(threads_that_run_side_by_side_have_loops_of_their_own)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    for (int64_t i = 0; i < 60; i++) {
        frs_sketch_named(s, i % 2 ? "b" : "a", 1, 14 * i, 14 * i + 2, 14 * i + 3);
        frs_sketch_named(s, (char[]){"xyz"[i % 3], 0}, 2, 10 * i + 1, 10 * i + 3, 10 * i + 4);
        s->calls.items[s->calls.count - 1]->thread_id = 2;
    }
    frs_sketch_write(s);
    ck_assert_str_eq(
        frs_query("t.db", "SELECT thread_id, count(*), median_ns FROM steps GROUP BY 1"),
        "1,30,28000\n2,20,30000");
}

FRS_TEST(the_ranges_of_a_thread_on_the_side_yield_to_those_of_the_one_that_works)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    for (int64_t at_us = 0; at_us < 600; at_us += 100) {
        frs_sketch_range(s, "load batch", 2, at_us, at_us + 99);
        frs_sketch_range(s, "step", 1, at_us + 1, at_us + 50);
        for (int i = 0; i < 6; i++)
            frs_sketch_named(s, (char[]){"abcdef"[i], 0}, 1, at_us + 2 + 10 * i, at_us + 4 + 10 * i,
                             at_us + 5 + 10 * i);
        frs_sketch_call(s, FRS_ACTION_STREAM_QUERY, 1, at_us + 90, at_us + 91)->thread_id = 2;
    }
    frs_sketch_write(s);
    ck_assert_str_eq(frs_query("t.db", "SELECT name, count(*) FROM steps GROUP BY 1"), "step,6");
}

/* As under a GradScaler, which makes its tensors between the first forward and backward pass. */
FRS_TEST(a_step_begins_with_its_input_however_odd_the_first_is)
{
    find(LOAD "w ^^(ab)3cwws<(fg)3>wnnwwU(u)9(^^(ab)3cs<(fg)3>wnnU(u)9)9", 0);
    ck_assert_int_eq(
        frs_query_int("t.db", "SELECT count(DISTINCT ops) FROM steps WHERE phase = 'steady'"), 1);
}

/* Neither end of the run shows where a step begins: the first is odd, and evaluation comes last. */
FRS_TEST(evaluation_is_no_part_of_the_steps_that_accumulate_around_it)
{
    const char *step = "(" PASS ")4nwqU(u)9", *evaluation = "(" FORWARD "rst)4!.";
    const char *program =
        frs_test_format(LOAD FORWARD "+ww<mn(fg)6o>(" PASS ")3nwqU(u)9 (%s)4%s ((%s)5%s)2", step,
                        evaluation, step, evaluation);
    ck_assert_str_eq(find(program, 0).loops, "15w1 12");
    ck_assert_str_eq(frs_query("t.db", "SELECT DISTINCT ops FROM steps WHERE loop = 1 ORDER BY 1"),
                     "161\n163");
}
