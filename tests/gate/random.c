/* One change is planted in a random program, and a reference model says whether order changed. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/gate/verdict.h"
#include "tests/graph/programs.h"

enum {
    BATCHES = 6
};

/* A batch goes on until at least a third as many have changed the order. */
static int seeds_per_batch(void)
{
    return frs_test_is_full() ? 150 : 9;
}

/* Whether `after` orders two ops that `before` does not. */
static bool orders_more(const struct frs_program *before, const struct frs_program *after)
{
    const struct frs_outcome *old = frs_reference_run(before, 1),
                             *new = frs_reference_run(after, 1);
    for (int a = 0; a < before->step_count; a++) {
        for (int b = 0; b < before->step_count; b++) {
            if (new->precedes[a][b] && !old->precedes[a][b])
                return true;
        }
    }
    return false;
}

/* False if there is no place for the change, or if it must change the order and does not. */
static bool plant(struct frs_program *program, enum frs_plant change, uint64_t seed,
                  bool must_matter)
{
    const struct frs_program before = *program;
    return frs_plant_change(program, change, seed) >= 0 &&
           (!must_matter || orders_more(&before, program) || orders_more(program, &before));
}

/* Diffs base.db and new.db. Returns whether the order changed. */
static bool assert_exact(const struct frs_program *base, const struct frs_program *new,
                         enum frs_plant change, const char *which)
{
    bool gained = orders_more(base, new), lost = orders_more(new, base);
    struct frs_run run = FRESHET("diff", "base.db", "new.db", "--format", "csv");
    const char *rules = rules_in(run);
    ck_assert_msg((strstr(rules, "lost-overlap") != NULL) == gained &&
                      (strstr(rules, "lost-dependency") != NULL) == lost,
                  "%s: gained %d, lost %d, but found '%s'", which, gained, lost, rules);
    /* A sync can hold the host up without ordering any op. */
    if (change != FRS_PLANT_SYNC && !gained && !lost)
        ck_assert_msg(!*rules, "%s: found '%s'", which, rules);
    else if (gained || lost)
        frs_assert_status(run, 1);
    return gained || lost;
}

FRS_TEST_LOOP(every_change_of_order_is_found_and_no_other, BATCHES)
{
    int changes = 0;
    for (int i = 0; changes < seeds_per_batch() / 3 || i < seeds_per_batch(); i++) {
        uint64_t seed = 1 + _i + BATCHES * i;
        struct frs_program base = frs_random_program(seed, 60, 1), new = base;
        if (!plant(&new, _i % 3, seed, i >= seeds_per_batch()))
            continue;
        frs_write_program(&base, "base.db");
        frs_write_program(&new, "new.db");
        changes += assert_exact(&base, &new, _i % 3, frs_test_format("seed %d", (int)seed));
    }
}

static const char *step_word(const struct frs_program *program, int index, int name_count)
{
    static const char *const verbs[] = {
        [FRS_STEP_MEMSET] = "set", [FRS_STEP_DOWNLOAD] = "get", [FRS_STEP_STREAM_SYNC] = "sync"};
    const struct frs_step *step = &program->steps[index];
    int stream = program->streams[step->stream] == FRS_STREAM_KIND_LEGACY ? 0 : step->stream + 1;
    switch (step->kind) {
    case FRS_STEP_NOTHING:
        return "";
    case FRS_STEP_LAUNCH:
        return frs_test_format("k%d@%d", index % name_count, stream);
    case FRS_STEP_RECORD:
    case FRS_STEP_WAIT:
        return frs_test_format("%c%d@%d", step->kind == FRS_STEP_WAIT ? 'w' : 'r', step->event,
                               stream);
    case FRS_STEP_EVENT_SYNC:
        return frs_test_format("e%d", step->event);
    case FRS_STEP_DEVICE_SYNC:
        return "sync";
    default:
        return frs_test_format("%s@%d", verbs[step->kind], stream);
    }
}

/* The program as a loop's body, in which kernels share a few names. */
static const char *loop_script(const struct frs_program *program, int count, bool has_ranges)
{
    const char *kinds = "new0:2 new1:2 new2:2 new3:2", *body = "";
    for (int stream = 0; stream < program->stream_count; stream++) {
        if (program->streams[stream] == FRS_STREAM_KIND_BLOCKING ||
            program->streams[stream] == FRS_STREAM_KIND_PER_THREAD)
            kinds = frs_test_format("%s blocking@%d", kinds, stream + 1);
    }
    for (int i = 0; i < program->step_count; i++)
        body = frs_test_format("%s %s", body, step_word(program, i, 3));
    return frs_test_format("%s %s", kinds,
                           repeat(frs_test_format(has_ranges ? "[step %s ]" : "%s", body), count));
}

static struct frs_program unrolled(struct frs_program program, int count)
{
    for (int i = program.step_count; i < count * program.step_count; i++)
        program.steps[i] = program.steps[i - program.step_count];
    program.step_count *= count;
    return program;
}

/* Whether the change comes before two launches that an outline folds into one item. */
static bool precedes_namesakes(const struct frs_program *base, const struct frs_program *new)
{
    int i = 0;
    while (i < new->step_count && base->steps[i].kind == new->steps[i].kind)
        i++;
    const char *first = NULL;
    for (; i < new->step_count; i++) {
        if (new->steps[i].kind != FRS_STEP_LAUNCH)
            continue;
        if (first)
            return strcmp(first, step_word(new, i, 3)) == 0;
        first = step_word(new, i, 3);
    }
    return false;
}

FRS_TEST_LOOP(so_it_is_in_loops_of_any_length_whose_kernels_share_names, BATCHES)
{
    int changes = 0;
    for (int i = 0; changes < seeds_per_batch() / 3 || i < seeds_per_batch(); i++) {
        uint64_t seed = 1 + _i + BATCHES * i, state = seed;
        struct frs_program base = frs_random_program(seed, 30, 1), new = base;
        if (!plant(&new, _i % 3, seed, i >= seeds_per_batch()))
            continue;
        bool has_ranges = _i >= BATCHES / 2;
        const char *script = loop_script(&base, 4 + (int)frs_random(&state, 4), has_ranges);
        const char *which =
            frs_test_format("seed %d: %s became %s", (int)seed, loop_script(&base, 1, false),
                            loop_script(&new, 1, false));
        struct frs_run clean =
            DIFF(script, loop_script(&base, 1 + (int)frs_random(&state, 12), has_ranges));
        ck_assert_msg(clean.status == 0 && !*rules_in(clean), "%s, unchanged: %s", which,
                      clean.out);
        /* A limit: a wait that goes from the second of them to the first is not seen. */
        if (_i % 3 == FRS_PLANT_WAIT && precedes_namesakes(&base, &new))
            continue;
        write_script("new.db", loop_script(&new, 4 + (int)frs_random(&state, 8), has_ranges));
        base = unrolled(base, 4);
        new = unrolled(new, 4);
        changes += assert_exact(&base, &new, _i % 3, which);
    }
}

/* On a stream that is not the legacy one, where it orders nothing. False if there is no place. */
static bool add_kernel(struct frs_program *program, uint64_t seed)
{
    for (int i = (int)frs_random(&seed, program->step_count); i < program->step_count; i++) {
        struct frs_step *step = &program->steps[i];
        if (step->kind == FRS_STEP_NOTHING &&
            program->streams[step->stream] != FRS_STREAM_KIND_LEGACY) {
            step->kind = FRS_STEP_LAUNCH;
            return true;
        }
    }
    return false;
}

FRS_TEST_LOOP(one_kernel_more_or_less_is_no_error, 2)
{
    for (int i = 0; i < seeds_per_batch(); i++) {
        uint64_t seed = 1 + _i + 2 * i;
        struct frs_program base = frs_random_program(seed, 30, 1), new = base;
        if (!add_kernel(&new, seed))
            continue;
        const char *fewer = loop_script(&base, 5, _i), *more = loop_script(&new, 6, _i);
        struct frs_run added = DIFF(fewer, more);
        struct frs_run removed = FRESHET("diff", "new.db", "base.db", "--format", "csv");
        ck_assert_msg(added.status == 0 && removed.status == 0,
                      "seed %d: %s became %s: found '%s', and back '%s'", (int)seed,
                      loop_script(&base, 1, false), loop_script(&new, 1, false), rules_in(added),
                      rules_in(removed));
    }
}
