/*
 * The graph builder, and what is built on the graph: what-ifs, the simulator and the replay plan.
 * An input is a struct choices and then rows (rows.h).
 */
#include <stdio.h>

#include "replay/plan/plan.h"
#include "schedule/graph/collectives.h"
#include "schedule/graph/deps.h"
#include "schedule/graph/measures.h"
#include "schedule/graph/order.h"
#include "schedule/load/load.h"
#include "schedule/simulate/simulate.h"
#include "schedule/what_if/what_if.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/memory.h"
#include "tests/fuzz/rows.h"

struct choices {
    uint8_t part;
    uint8_t what_if; /* a bit for each kind of change */
    uint8_t edge_set;
    uint8_t use;
    uint8_t numbers[4]; /* for ids, times and factors in those */
};

static int check_dep(const struct frs_dep *dep, void *context)
{
    const struct frs_schedule *schedule = context;
    frs_fuzz_require(dep->from_op < dep->to_op && dep->to_op < schedule->op_count);
    return 0;
}

static void check_acyclic(const struct frs_schedule *schedule)
{
    for (uint32_t node = 0; node < schedule->node_count; node++) {
        uint32_t edge_count = frs_schedule_node(schedule, node).edge_count;
        for (uint32_t i = 0; i < edge_count; i++)
            frs_fuzz_require(frs_schedule_edge(schedule, node, i).from < node);
    }
}

static void ask_order(const struct frs_schedule *schedule, const struct choices *choices)
{
    enum frs_edge_set set = choices->edge_set % (FRS_EDGES_ALL + 1);
    frs_fuzz_require(frs_schedule_deps(schedule, set, check_dep, (void *)schedule) == 0);
    struct frs_order *order;
    frs_fuzz_require(frs_order_create(schedule, set, &order) == 0);
    for (uint32_t node = 1; node < schedule->node_count; node += 1 + choices->numbers[0] % 16) {
        frs_order_precedes(order, choices->numbers[1] % node, node);
        frs_fuzz_require(!frs_order_precedes(order, node, node - 1));
    }
    frs_order_free(order);
    for (uint32_t call = 0; call < schedule->call_count; call++) {
        uint32_t giver = frs_schedule_call(schedule, call).parent_thread;
        frs_fuzz_require(giver == FRS_NONE || giver < schedule->thread_count);
    }
    struct frs_collectives collectives = {0};
    frs_fuzz_require(frs_match_collectives(schedule, &collectives) == 0);
    frs_vec_free(&collectives.list);
}

static void simulate(const struct frs_schedule *schedule, const struct frs_model *model,
                     const struct choices *choices)
{
    struct frs_simulate_options options = {choices->numbers[2] % FRS_ESTIMATES, choices->use & 4};
    struct frs_simulation simulation;
    if (frs_simulate(schedule, model, &options, &simulation))
        return;
    struct frs_activity activity;
    struct frs_breaks breaks;
    frs_fuzz_require(frs_measure_activity(schedule, simulation.times, &activity) == 0);
    frs_fuzz_require(frs_count_breaks(schedule, simulation.times, 0, &breaks) == 0);
    frs_times_free(simulation.times);
}

/* No trace may make a replay hang or write outside its buffers. */
static void check_plan(const struct frs_schedule *schedule, bool has_footprint)
{
    struct frs_plan_options options = {.target = {.device = {FRS_DEVICE_CUDA, 0},
                                                  .device_count = 2,
                                                  .info = {.memory_bytes = 1 << 30,
                                                           .compute_major = 9,
                                                           .sm_count = 4,
                                                           .threads_per_sm = 2048,
                                                           .blocks_per_sm = 32,
                                                           .registers_per_sm = 65536,
                                                           .shared_bytes_per_sm = 65536,
                                                           .threads_per_block = 1024,
                                                           .shared_bytes_per_block = 49152}}};
    int64_t *solo_ns = calloc(schedule->op_count + 1, sizeof *solo_ns);
    if (has_footprint && frs_solo_durations(schedule, solo_ns) == 0)
        options.solo_ns = solo_ns;
    struct frs_plan plan;
    if (frs_plan_build(schedule, &options, &plan) == 0) {
        frs_vec_each(instruction, &plan.instructions) {
            bool follows = instruction->kind == FRS_INSTRUCTION_FOLLOW ||
                           instruction->kind == FRS_INSTRUCTION_TAKE_OVER;
            frs_fuzz_require(!follows ||
                             instruction->object < instruction - plan.instructions.items);
        }
        int64_t buffer_bytes = plan.settings.buffer_bytes;
        frs_fuzz_require(buffer_bytes <= FRS_PLAN_MAX_BUFFER_BYTES);
        frs_vec_each(work, &plan.works) {
            frs_fuzz_require(work->bytes >= 0 && work->bytes <= FRS_PLAN_MAX_PIECES * buffer_bytes);
            frs_fuzz_require(work->duration_ns >= 0 && work->duration_ns <= FRS_PLAN_MAX_OP_NS);
        }
    }
    frs_plan_free(&plan);
    free(solo_ns);
}

/* Up to three changes, of which those that match nothing are left out. NULL with none. */
static struct frs_schedule *change(const struct frs_predictor *predictor,
                                   const struct choices *choices)
{
    static const char *const globs[] = {"*", "*e*", "stream_sync", "memcpy*"};
    static const char *const conditions[] = {"",           "",           "",         "@rank=0",
                                             "@call=3-40", "@range=*e*", "@after=*", "@before=*"};
    const uint8_t *numbers = choices->numbers;
    struct frs_what_if what_if = {0};
    struct frs_schedule *changed = NULL;
    for (unsigned i = 0, kinds = choices->what_if * (numbers[1] | 1U); choices->what_if && i < 3;
         i++, kinds /= FRS_CHANGE_KINDS) {
        enum frs_change_kind kind = kinds % FRS_CHANGE_KINDS;
        enum frs_value_form form = frs_change_types[kind].form;
        char value[64];
        const char *condition = conditions[(numbers[0] >> i) % FRS_COUNT(conditions)];
        const char *glob = globs[(numbers[3] >> 2 * i) % FRS_COUNT(globs)];
        if (form == FRS_VALUE_STREAM_NUMBER)
            snprintf(value, sizeof value, "%d=-%d", numbers[0] % 16, numbers[1]);
        else if (form == FRS_VALUE_DEPTH)
            snprintf(value, sizeof value, "%d", numbers[1] + 1);
        else if (form == FRS_VALUE_OP_FACTOR || form == FRS_VALUE_RANGE_FACTOR)
            snprintf(value, sizeof value, "%s=%g%s", glob,
                     numbers[2] < 192 ? numbers[2] / 16.0 : 1e6, condition);
        else
            snprintf(value, sizeof value, "%s%s", form == FRS_VALUE_NONE ? "" : glob, condition);
        frs_fuzz_require(frs_what_if_add(&what_if, kind, value) == 0);
        struct frs_schedule *next;
        if (frs_what_if_apply(predictor, &what_if, numbers[2] % FRS_ESTIMATES, NULL, &next)) {
            frs_change_free(&what_if.changes.items[--what_if.changes.count]);
        } else {
            frs_schedule_free(changed);
            changed = next;
        }
    }
    frs_what_if_free(&what_if);
    return changed;
}

/* One use for each input, which keeps it quick. */
static void use(struct frs_schedule *schedule, const struct choices *choices)
{
    struct frs_steps *steps = NULL;
    struct frs_predictor predictor;
    frs_fuzz_require(frs_steps_find(schedule, &steps) == 0);
    frs_fuzz_require(frs_predictor_init(&predictor, schedule, steps) == 0);
    struct frs_schedule *changed = change(&predictor, choices);
    schedule = changed ? changed : schedule;
    check_acyclic(schedule);
    if (choices->use % 4 >= 2)
        simulate(schedule, &predictor.model, choices);
    else if (choices->use % 2)
        check_plan(schedule, choices->use & 4);
    else
        ask_order(schedule, choices);
    frs_schedule_free(changed);
    frs_predictor_free(&predictor);
    frs_steps_free(steps);
}

static bool run(struct frs_bytes_in input)
{
    struct frs_bytes_in head = frs_bytes_take(&input, sizeof(struct choices));
    if (head.failed)
        return false;
    const struct choices *choices = (const void *)head.next;
    struct frs_part part = {
        .range = choices->part & 1 ? "*e*" : NULL,
        .has_window = choices->part & 2,
        .from_ns = choices->numbers[0] * INT64_C(10000),
        .to_ns = choices->numbers[1] * INT64_C(100000),
        .process_id = choices->part / 4 % 3,
        .keeps_surroundings = choices->part & 16,
    };
    frs_fuzz_write_trace(input, "t.db");
    struct frs_trace *trace = frs_fuzz_take_trace();
    struct frs_schedule *schedule = NULL;
    bool is_built = frs_schedule_load(trace, choices->part < 192 ? NULL : &part, &schedule) == 0;
    if (is_built)
        use(schedule, choices);
    frs_schedule_free(schedule);
    frs_trace_close(trace);
    return is_built;
}

static void seed(uint64_t number, struct frs_bytes_out *out)
{
    struct choices choices = {7 * number, (1 << number % 16) % 256, number, number, {1, 20, 32}};
    frs_bytes_put(out, &choices, sizeof choices);
    frs_fuzz_put_noise(number, (8 + number) * FRS_FUZZ_STEP_BYTES, out);
}

const struct frs_fuzz_target frs_fuzz_target = {run, seed, 1000};
