#include "tests/graph/fixture.h"
#include "schedule/graph/measures.h"
#include "schedule/load/load.h"

#include <inttypes.h>

struct fixture fixture_open(const char *path, const struct frs_part *part)
{
    struct fixture fixture = {0};
    frs_assert_ok(frs_trace_open(path, &fixture.trace));
    frs_assert_ok(frs_schedule_load(fixture.trace, part, &fixture.original));
    fixture.schedule = fixture.original;
    frs_assert_ok(frs_steps_find(fixture.original, &fixture.steps));
    frs_assert_ok(frs_predictor_init(&fixture.predictor, fixture.original, fixture.steps));
    return fixture;
}

struct fixture fixture_of(struct frs_sketch *sketch)
{
    frs_sketch_write(sketch);
    return fixture_open(sketch->path, NULL);
}

static void drop_what_if(struct fixture *fixture)
{
    if (fixture->schedule != fixture->original)
        frs_schedule_free(fixture->schedule);
    fixture->schedule = fixture->original;
}

void fixture_close(struct fixture *fixture)
{
    frs_times_free(fixture->simulation.times);
    frs_predictor_free(&fixture->predictor);
    frs_steps_free(fixture->steps);
    drop_what_if(fixture);
    frs_schedule_free(fixture->original);
    frs_trace_close(fixture->trace);
}

static struct frs_activity measure(const struct frs_schedule *schedule,
                                   const struct frs_times *times)
{
    struct frs_activity activity;
    frs_assert_ok(frs_measure_activity(schedule, times, &activity));
    return activity;
}

struct frs_what_if parse_what_if(const char *options)
{
    struct frs_what_if what_if = {0};
    char *rest = (char *)frs_test_format("%s", options);
    for (char *value; (value = strsep(&rest, "|"));) {
        const char *option = strsep(&value, " ");
        enum frs_change_kind kind = FRS_CHANGE_LEAVE_LEGACY;
        for (enum frs_change_kind each = 0; each < FRS_CHANGE_KINDS; each++)
            if (frs_change_types[each].option && strcmp(frs_change_types[each].option, option) == 0)
                kind = each;
        ck_assert(kind != FRS_CHANGE_LEAVE_LEGACY || strcmp(option, "leave-legacy") == 0);
        frs_assert_ok(frs_what_if_add(&what_if, kind, value));
    }
    return what_if;
}

int fixture_change(struct fixture *fixture, const char *options)
{
    drop_what_if(fixture);
    if (!options)
        return 0;
    struct frs_what_if what_if = parse_what_if(options);
    int err = frs_what_if_apply(&fixture->predictor, &what_if, fixture->options.estimate,
                                fixture->effects, &fixture->schedule);
    frs_what_if_free(&what_if);
    return err;
}

struct frs_activity fixture_simulate(struct fixture *fixture, const char *options)
{
    frs_times_free(fixture->simulation.times);
    frs_assert_ok(fixture_change(fixture, options));
    frs_assert_ok(frs_simulate(fixture->schedule, &fixture->predictor.model, &fixture->options,
                               &fixture->simulation));
    struct frs_breaks breaks;
    frs_assert_ok(frs_count_breaks(fixture->schedule, fixture->simulation.times, 0, &breaks));
    ck_assert_uint_eq(breaks.broken, 0);
    struct frs_activity activity = measure(fixture->schedule, fixture->simulation.times);
    ck_assert_uint_eq(activity.timed_ops, fixture->schedule->op_count);
    return activity;
}

int64_t fixture_scaled_span(struct fixture *fixture, double factor)
{
    return fixture_simulate(fixture, frs_test_format("scale *=%.17g", factor)).span_ns;
}

struct frs_activity fixture_recorded(const struct fixture *fixture)
{
    return measure(fixture->original, frs_schedule_recorded(fixture->original));
}

struct frs_interval fixture_op_time(const struct fixture *fixture, int64_t op_id)
{
    uint32_t op = frs_schedule_find_op(fixture->schedule, op_id);
    return frs_times_of_op(fixture->schedule, fixture->simulation.times, op);
}

double fixture_starts_within(const struct fixture *fixture, int64_t tolerance_ns)
{
    const struct frs_schedule *schedule = fixture->schedule;
    int64_t shift_ns =
        measure(schedule, fixture->simulation.times).first_ns - fixture_recorded(fixture).first_ns;
    size_t timed = 0, within = 0;
    for (uint32_t op = 0; op < schedule->op_count; op++) {
        struct frs_interval recorded = frs_recorded_op_time(schedule, op);
        if (recorded.end_ns == FRS_NULL)
            continue;
        int64_t start_ns = frs_times_of_op(schedule, fixture->simulation.times, op).start_ns;
        timed++;
        within += llabs(start_ns - shift_ns - recorded.start_ns) <= tolerance_ns;
    }
    return (double)within / (double)timed;
}

struct listing {
    const struct frs_schedule *schedule;
    const char *text;
};

static int list_dep(const struct frs_dep *dep, void *context)
{
    struct listing *listing = context;
    listing->text = frs_test_format(
        "%s%s%" PRId64 ">%" PRId64 " %s%s", listing->text, *listing->text ? ", " : "",
        frs_schedule_op(listing->schedule, dep->from_op).id,
        frs_schedule_op(listing->schedule, dep->to_op).id, frs_word(&frs_reasons, dep->reason),
        dep->is_inferred ? "?" : "");
    return 0;
}

const char *fixture_deps(const struct fixture *fixture)
{
    struct listing listing = {fixture->schedule, ""};
    frs_assert_ok(frs_schedule_deps(fixture->schedule, FRS_EDGES_ALL, list_dep, &listing));
    return listing.text;
}
