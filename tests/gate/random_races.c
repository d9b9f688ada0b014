/*
 * Seeded random programs, recorded, against a reference that compares every pair of ops byte by
 * byte, and follows order as sets of ops.
 */
#include <stdio.h>
#include <string.h>

#include "analysis/races/races.h"
#include "analysis/races/removal.h"
#include "tests/support/test.h"

enum {
    PROGRAMS = 400,
    STEPS = 24,
    STREAMS = 3,
    EVENTS = 3,
    BYTES = 256,
    NOTHING_REMOVED = -1,
};

struct step {
    enum {
        LAUNCH,
        RECORD,
        WAIT,
        SYNC,
        SYNC_EVENT
    } verb;
    int stream, event;
    bool touched[2][BYTES]; /* read, and written */
};

static struct step programs[PROGRAMS][STEPS];

static void write_launch(struct step *step, int base, uint64_t *seed, FILE *out)
{
    fprintf(out, "launch %d", step->stream);
    for (uint64_t left = 1 + frs_random(seed, 2); left > 0; left--) {
        int writes = frs_random(seed, 3) == 0, bytes = 1 + (int)frs_random(seed, 6);
        int rows = frs_random(seed, 2) ? 1 : 2 + (int)frs_random(seed, 5);
        int stride = 2 + (int)frs_random(seed, 14), offset = (int)frs_random(seed, BYTES - 6 * 16);
        for (int i = 0; i < rows * bytes; i++)
            step->touched[writes][offset + i / bytes * stride + i % bytes] = true;
        fprintf(out, " %d %d %d %d %d", writes, base + offset, bytes, rows, stride);
    }
    fputc('\n', out);
}

/* Each program has its own bytes, and takes STEPS + 1 lines. */
static void write_program(int number, uint64_t *seed, FILE *out)
{
    static const char *const verbs[] = {"launch", "record", "wait", "sync", "sync-event"};
    static const int mix[] = {LAUNCH, LAUNCH, LAUNCH, LAUNCH, RECORD,    RECORD,
                              WAIT,   WAIT,   WAIT,   SYNC,   SYNC_EVENT};
    for (struct step *step = programs[number]; step < programs[number] + STEPS; step++) {
        step->verb = mix[frs_random(seed, FRS_COUNT(mix))];
        step->stream = (int)frs_random(seed, STREAMS);
        step->event = (int)frs_random(seed, EVENTS);
        if (step->verb == LAUNCH)
            write_launch(step, number * BYTES, seed, out);
        else
            fprintf(out, "%s %d %d\n", verbs[step->verb], step->stream, step->event);
    }
    fputs("sync-device\n", out);
}

static bool conflict(const struct step *a, const struct step *b)
{
    for (int i = 0; i < BYTES; i++) {
        if ((a->touched[1][i] && (b->touched[0][i] || b->touched[1][i])) ||
            (a->touched[0][i] && b->touched[1][i]))
            return true;
    }
    return false;
}

/* For each step, a bit for each earlier one that it races with. Returns whether there is any. */
static bool find_races(const struct step *steps, int removed, uint32_t races[STEPS])
{
    uint32_t streams[STREAMS] = {0}, events[EVENTS] = {0}, host = 0, any = 0;
    for (int i = 0; i < STEPS; i++) {
        const struct step *step = &steps[i];
        uint32_t *stream = &streams[step->stream], *event = &events[step->event];
        races[i] = 0;
        if (step->verb == LAUNCH || step->verb == RECORD || step->verb == WAIT)
            *stream |= host;
        for (int earlier = 0; step->verb == LAUNCH && earlier < i; earlier++)
            races[i] |= (uint32_t)(!(*stream >> earlier & 1) && conflict(&steps[earlier], step))
                        << earlier;
        any |= races[i];
        if (step->verb == LAUNCH)
            *stream |= 1U << i;
        else if (step->verb == RECORD)
            *event = *stream;
        else if (step->verb == WAIT && i != removed)
            *stream |= *event;
        else if (i != removed)
            host |= step->verb == SYNC ? *stream : *event;
    }
    return any;
}

static int64_t line_of(struct frs_analysis *analysis, uint32_t accessor)
{
    struct frs_op_row row;
    uint32_t op = analysis->races->accesses.accessors.items[accessor].index;
    frs_assert_ok(frs_trace_find(analysis->trace, FRS_TABLE_OPS,
                                 frs_schedule_op(analysis->schedule, op).id, &row));
    return row.source_id - 1;
}

static int compare_races(struct frs_analysis *analysis)
{
    static bool was_blamed[PROGRAMS];
    uint32_t races[STEPS];
    frs_vec_each(found, &analysis->races->conflicts) {
        if (!frs_conflict_is_race(found))
            continue;
        int64_t earlier = line_of(analysis, found->earlier),
                later = line_of(analysis, found->later);
        find_races(programs[later / (STEPS + 1)], NOTHING_REMOVED, races);
        ck_assert_msg(found->is_certain && races[later % (STEPS + 1)] >> earlier % (STEPS + 1) & 1,
                      "lines %ld and %ld do not race", earlier + 1, later + 1);
        was_blamed[later / (STEPS + 1)] = true;
    }
    int racy_count = 0;
    for (int i = 0; i < PROGRAMS; i++) {
        ck_assert_msg(was_blamed[i] == find_races(programs[i], NOTHING_REMOVED, races),
                      "program %d", i);
        racy_count += was_blamed[i];
    }
    return racy_count;
}

/* Of the programs with no race. Returns how many removals are unsafe. */
static int compare_removals(struct frs_analysis *analysis)
{
    int unsafe_count = 0;
    for (uint32_t call = 0; call < analysis->schedule->call_count; call++) {
        struct frs_call_row row;
        frs_assert_ok(frs_trace_find(analysis->trace, FRS_TABLE_CALLS,
                                     frs_schedule_call(analysis->schedule, call).id, &row));
        int step = row.source_id == FRS_NULL ? STEPS : (int)((row.source_id - 1) % (STEPS + 1));
        const struct step *steps =
            step == STEPS ? NULL : programs[(row.source_id - 1) / (STEPS + 1)];
        uint32_t races[STEPS];
        if (!steps || steps[step].verb < WAIT || find_races(steps, NOTHING_REMOVED, races))
            continue;
        enum frs_safety safety;
        frs_assert_ok(frs_removal_safety(analysis, &call, 1, &safety, &(bool){false}));
        ck_assert_msg(safety == (find_races(steps, step, races) ? FRS_UNSAFE : FRS_SAFE),
                      "line %ld", row.source_id);
        unsafe_count += safety == FRS_UNSAFE;
    }
    return unsafe_count;
}

FRS_TEST(races_and_removals_agree_with_the_reference)
{
    uint64_t seed = 20;
    FILE *script = fopen("script", "we");
    for (int i = 0; i < PROGRAMS; i++)
        write_program(i, &seed, script);
    fclose(script);
    frs_assert_status(
        FRESHET("record", "-o", "t.db", "--", frs_built("tests/gate/streams"), "cpu", "script"), 0);
    struct frs_analysis analysis = {0};
    frs_assert_ok(frs_trace_open("t.db", &analysis.trace));
    frs_assert_ok(frs_analysis_open(&analysis));
    frs_assert_ok(frs_analysis_open_races(&analysis));
    int racy_count = compare_races(&analysis);
    ck_assert(racy_count > PROGRAMS / 5 && racy_count < PROGRAMS * 4 / 5);
    ck_assert_int_gt(compare_removals(&analysis), 10);
    frs_analysis_close(&analysis);
    frs_trace_close(analysis.trace);
}

static struct frs_footprint random_footprint(uint64_t *seed, bool touched[8 * BYTES])
{
    int64_t address = 1 + (int64_t)frs_random(seed, 64), bytes = 1 + (int64_t)frs_random(seed, 4);
    int64_t counts[2], strides[2];
    for (int level = 0; level < 2; level++) {
        counts[level] = 1 + (int64_t)frs_random(seed, 6);
        strides[level] =
            4 * (1 + (int64_t)frs_random(seed, level ? 24 : 6)) + (frs_random(seed, 4) == 0);
    }
    for (int64_t i = 0; i < bytes * counts[0] * counts[1]; i++)
        touched[address + i % bytes + i / bytes % counts[0] * strides[0] +
                i / bytes / counts[0] * strides[1]] = true;
    struct frs_footprint footprint;
    if (!frs_footprint_make(address, bytes, counts, strides, &footprint))
        ck_abort_msg("a sound footprint was refused");
    return footprint;
}

FRS_TEST(views_overlap_just_when_they_share_a_byte)
{
    uint64_t seed = 1;
    for (int round = 0; round < 50000; round++) {
        bool first[8 * BYTES] = {0}, second[8 * BYTES] = {0}, is_shared = false;
        struct frs_footprint a = random_footprint(&seed, first),
                             b = random_footprint(&seed, second);
        for (size_t i = 0; i < sizeof first; i++)
            is_shared |= first[i] && second[i];
        if (frs_footprints_overlap(&a, &b) != (is_shared ? FRS_OVERLAP : FRS_DISJOINT))
            ck_abort_msg("round %d", round);
    }
}
