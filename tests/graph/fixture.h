/* A trace with its schedule and its model, for the tests in this folder. */
#pragma once

#include "schedule/graph/measures.h"
#include "schedule/graph/order.h"
#include "schedule/load/load.h"
#include "schedule/simulate/simulate.h"
#include "schedule/what_if/what_if.h"
#include "tests/sketch/sketch.h"

struct fixture {
    struct frs_trace *trace;
    struct frs_schedule *original;
    struct frs_schedule *schedule; /* under the latest what-if */
    struct frs_steps *steps;
    struct frs_predictor predictor;
    struct frs_effect effects[8];
    struct frs_simulation simulation; /* the latest */
    struct frs_simulate_options options;
};

struct fixture fixture_open(const char *path, const struct frs_part *part);
/* Writes the sketch, and opens it. */
struct fixture fixture_of(struct frs_sketch *sketch);
void fixture_close(struct fixture *fixture);

/* Options as `freshet replay` takes them, parted by '|': "scale *=2|one-stream". */
struct frs_what_if parse_what_if(const char *options);
/* Makes fixture->schedule the one that they give; with NULL, the original. */
int fixture_change(struct fixture *fixture, const char *options);
/* The same, and simulates it. Fails the test if an edge is broken. */
struct frs_activity fixture_simulate(struct fixture *fixture, const char *options);
/* The simulated span with all ops scaled. */
int64_t fixture_scaled_span(struct fixture *fixture, double factor);
struct frs_activity fixture_recorded(const struct fixture *fixture);
/* In the latest simulation. */
struct frs_interval fixture_op_time(const struct fixture *fixture, int64_t op_id);

/* The share of ops that start this near their recorded time, counted from the first op. */
double fixture_starts_within(const struct fixture *fixture, int64_t tolerance_ns);

/* All of the deps by op ids, as in "1>2 stream, 1>3 event?"; the question mark means inferred. */
const char *fixture_deps(const struct fixture *fixture);

#define assert_near(value, wanted, share) \
    ck_assert_double_eq_tol((double)(value), (double)(wanted), (double)(wanted) * (share))
