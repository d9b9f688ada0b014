/*
 * The graph builder and all that reads it. An input is a byte that chooses a command, one for how
 * much of its end a second trace lacks, and then rows (rows.h).
 */
#include <string.h>

#include "replay/execute/plan.h"
#include "replay/graph/deps.h"
#include "replay/simulate/simulate.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/rows.h"

#define REPLAY "replay|t.db|--device|sim|"
static const char *const commands[] = {
    "report|t.db|--format|json",
    "report|t.db",
    "query|t.db|SELECT * FROM deps; SELECT * FROM op_ranges; SELECT * FROM calls, ranges LIMIT 99",
    "timeline|t.db|other.db",
    "timeline|t.db|--range|*e*|-f|-o|t.html",
    REPLAY "--check|--format|json",
    REPLAY "-f|-o|out.db|--scale|*=3",
    REPLAY "--proxy|footprint|--priority|3=-5|--scale-host|0.5",
    REPLAY "--one-stream|--remove-sync|*",
    REPLAY "--range|*e*|--process|1",
    "check|t.db|--rule|*|--hang-after|1us",
    "check|t.db|--budget|*=1us|--format|junit",
    "diff|t.db|other.db",
    "diff|other.db|t.db|--rule|*|--budget|*=1%|--format|json",
    "export|t.db|--to|chrome|-f|-o|t.json",
    "export|t.db|--to|sqlite|-f|-o|out.db",
    "import|t.db|other.db|-f|-o|out.db",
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
        for (uint32_t i = 0; i < frs_schedule_node(schedule, node).edge_count; i++)
            frs_fuzz_require(frs_schedule_edge(schedule, node, i).from < node);
    }
    frs_fuzz_require(frs_schedule_deps(schedule, FRS_EDGES_ALL, check_dep, (void *)schedule) == 0);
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
        frs_vec_each(step, &plan.steps) {
            bool follows = step->kind == FRS_STEP_FOLLOW || step->kind == FRS_STEP_TAKE_OVER;
            frs_fuzz_require(!follows || step->object < step - plan.steps.items);
        }
        frs_vec_each(work, &plan.works) {
            frs_fuzz_require(work->bytes >= 0 && work->bytes <= FRS_PLAN_MAX_BUFFER_BYTES);
            frs_fuzz_require(work->duration_ns >= 0 && work->duration_ns <= FRS_PLAN_MAX_OP_NS);
        }
    }
    frs_plan_free(&plan);
    free(solo_ns);
}

static bool check_schedule(bool has_footprint)
{
    struct frs_trace *trace;
    frs_fuzz_require(frs_trace_open("t.db", &trace) == 0);
    struct frs_schedule *schedule = NULL;
    bool is_built = frs_schedule_build(trace, NULL, &schedule) == 0;
    if (is_built) {
        check_acyclic(schedule);
        check_plan(schedule, has_footprint);
        frs_schedule_free(schedule);
    }
    frs_trace_close(trace);
    return is_built;
}

static bool write_trace(struct frs_bytes_in input, const char *path)
{
    struct frs_fuzz_rows rows;
    frs_fuzz_rows_make(input, &rows);
    bool is_written = frs_fuzz_rows_write(&rows, path);
    frs_fuzz_rows_free(&rows);
    return is_written;
}

static bool run(struct frs_bytes_in input)
{
    const char *command = commands[frs_fuzz_byte(&input) % FRS_COUNT(commands)];
    uint8_t cut = frs_fuzz_byte(&input);
    struct frs_bytes_in shorter = input;
    shorter.left -= FRS_MIN(shorter.left, (size_t)cut % 16 * FRS_FUZZ_STEP_BYTES);
    if (!write_trace(input, "t.db") || !check_schedule(cut % 2) ||
        (strstr(command, "other.db") && !write_trace(shorter, "other.db")))
        return false;
    return frs_fuzz_command(command) < 2;
}

static void seed(uint64_t number, struct frs_bytes_out *out)
{
    frs_bytes_put(out, &(uint8_t){number}, 1);
    frs_fuzz_put_noise(number, 1 + (20 + 4 * number) * FRS_FUZZ_STEP_BYTES, out);
}

const struct frs_fuzz_target frs_fuzz_graph = {"graph", run, seed, 100};
