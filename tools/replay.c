/* freshet replay: runs a trace's schedule again, and compares. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "common/locate.h"
#include "replay/session/session.h"
#include "runtime/emulator/emulator.h"
#include "tools/cli/input.h"
#include "tools/cli/output.h"
#include "tools/cli/progress.h"
#include "tools/launch/emulator.h"
#include "tools/launch/launch.h"
#include "tools/replay/print.h"
#include "tools/replay/what_ifs.h"

enum {
    CHECK_REPEATS = 3
};
#define DEFAULT_TOLERANCE_PERCENT 5.0

/* The child has said why it failed, so there is nothing to add. */
#define ALREADY_SAID (-ECHILD)

static int launch_executor(const char *plan, const char *const *environment, const char *output)
{
    char program[PATH_MAX];
    struct frs_launch launch = {.argv = (char *const[]){program, "execute", (char *)plan, NULL},
                                .environment = environment,
                                .output = output,
                                .source = "replay"};
    int status;
    int err = frs_locate("freshet", program);
    if (err || (err = frs_launch(&launch, &status)))
        return err;
    if (WIFSIGNALED(status))
        return frs_fail(-EINTR, "the replay was stopped: %s", strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status) == FRS_EXIT_ERROR)
        return ALREADY_SAID;
    return status ? frs_fail(-EIO, "the executor exited with status %d", WEXITSTATUS(status)) : 0;
}

static int read_tolerance(const struct frs_args *args, double *percent)
{
    const char *text = frs_args_text(args, "tolerance", NULL);
    *percent = DEFAULT_TOLERANCE_PERCENT;
    if (!text)
        return 0;
    char *end;
    *percent = strtod(text, &end);
    if (end == text || (*end && strcmp(end, "%") != 0) || !(*percent >= 0 && *percent <= 1e6))
        return frs_fail(-EINVAL, "--tolerance takes a percentage, such as 2.5, not '%s'", text);
    return 0;
}

static int read_options(const struct frs_args *args, struct frs_replay *replay)
{
    static const char *const proxies[] = {"thin", "footprint", NULL};
    static const char *const copy_kinds[] = {"real", "timed", NULL};
    int proxy = 0;
    int copies = 0;
    replay->baseline_path = frs_args_text(args, "baseline", NULL);
    replay->is_check = frs_args_has(args, "check");
    int err = frs_args_choice(args, "proxy", proxies, &proxy);
    if (!err)
        err = frs_args_choice(args, "copies", copy_kinds, &copies);
    if (!err)
        err = frs_args_duration(args, "timeout", &replay->options.timeout_ns);
    if (!err)
        err = read_tolerance(args, &replay->tolerance_percent);
    replay->options.has_footprint = proxy == 1;
    replay->options.times_copies = copies == 1;
    replay->result.proxy = proxies[proxy];
    if (!err)
        err = frs_choose_emulator(args);
    /* The proxies must spin for as long as they are told. */
    if (!err && frs_emulator_libraries() && setenv(FRS_EMULATOR_STRICT, "1", true))
        err = frs_fail_memory();
    if (!err)
        err = frs_replay_choose_device(replay, frs_args_text(args, "device", NULL));
    bool is_noisy = replay->is_check && !replay->result.is_simulated;
    replay->result.repeats = is_noisy ? CHECK_REPEATS : 1;
    return err ? err : frs_args_int(args, "repeat", 1, FRS_MOST_REPEATS, &replay->result.repeats);
}

static int open_and_run(const struct frs_args *args, struct frs_replay *replay, const char *output)
{
    const struct frs_replay_result *result = &replay->result;
    int err = frs_open_to_copy(args->operands[0], false, &replay->trace);
    if (err || (err = frs_replay_prepare(replay)))
        return err;
    if (!frs_args_has(args, "device"))
        frs_say("replaying on %s%s", result->device, result->is_on_cpu ? ": no GPU was found" : "");
    if (!result->is_simulated)
        frs_progress_defer_signals(replay->watcher.context);
    return frs_replay_run(replay, output);
}

static int run(const struct frs_args *args)
{
    struct frs_progress progress;
    struct frs_replay replay = {.options.launch_executor = launch_executor,
                                .watcher = {frs_progress_step, &progress},
                                .result = {.diverged_op_id = FRS_NULL, .warn = frs_say}};
    const char *output = frs_args_text(args, "output", NULL);
    struct frs_what_if what_if = {0};
    struct frs_outfile file;
    enum frs_format format;
    int status = frs_args_what_if(args, &what_if);
    replay.what_if = what_if.changes.count ? &what_if : NULL;
    if (!status)
        status = frs_args_part(args, &replay.part);
    if (!status)
        status = frs_args_format(args, &format);
    if (!status)
        status = read_options(args, &replay);
    if (!status && output)
        status = frs_output_begin(args, output, &file);
    if (!status) {
        frs_progress_begin(&progress, "replaying");
        status = open_and_run(args, &replay, output ? file.draft : NULL);
        status = output ? frs_outfile_end(&file, status) : status;
        frs_progress_end(&progress);
    }
    if (!status)
        status = frs_replay_result_print(&replay.result, format);
    if (!status && replay.is_check)
        status = frs_replay_verdict(&replay);
    frs_replay_free(&replay);
    frs_trace_close(replay.trace);
    frs_what_if_free(&what_if);
    return status == ALREADY_SAID ? FRS_EXIT_ERROR : status;
}

const struct frs_command frs_command_replay = {
    .name = "replay",
    .operands = "TRACE",
    .summary = "Run a trace's schedule again, and compare",
    .description =
        "Makes the same streams, events, threads and calls, with a timed proxy for each kernel, "
        "so neither the program nor its data is needed. To ask what a change would bring:\n"
        "  freshet replay trace.db --device sim --scale '*gemm*=0.5'\n"
        "What-ifs can be repeated and combined. To confine one, end its value with @range=GLOB, "
        "@site=FILE:LINE, @rank=N, @call=IDS, @after=OP or @before=OP:\n"
        "  freshet replay trace.db --device sim --remove-sync '*@site=train.py:20'",
    .options =
        (const struct frs_option[]){
            {"device", 0, "cuda:N|cpu|sim", "where to run it (default: a GPU, else cpu)"},
            FRS_OPTION_NO_GPU("let cuda:N be one of this many emulated GPUs (default: 1)"),
            {"proxy", 0, "thin|footprint",
             "with footprint, kernels contend for SMs (default: thin)"},
            {"copies", 0, "real|timed",
             "with timed, a GPU's copies take their recorded time (default: real)"},
            {"output", 'o', "FILE", "keep the replay as a trace"},
            FRS_OPTION_FORCE,
            FRS_OPTIONS_PART,
            FRS_OPTIONS_WHAT_IF,
            {"repeat", 0, "N",
             "run N times, for a median and a spread (default: 1, or 3 with --check on a device)"},
            {"check", 0, NULL, "exit 1 on a broken edge, or if span or overlap is off"},
            {"tolerance", 0, "PERCENT", "how far off fails --check (default: 5)"},
            {"baseline", 0, "FILE", "compare with this earlier replay, latencies included"},
            {"timeout", 0, "TIME", "the most that one run may take"},
            FRS_OPTION_FORMAT,
            {0}},
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
