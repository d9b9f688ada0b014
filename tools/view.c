/* freshet view: opens a trace in Perfetto. */
#include "analysis/view/view.h"

#include <sys/mman.h>
#include <unistd.h>

#include "analysis/advise/advise.h"
#include "analysis/gate/rules.h"
#include "tools/cli/input.h"
#include "tools/cli/output.h"
#include "tools/cli/policy.h"
#include "tools/cli/progress.h"
#include "tools/view/browser.h"

/* Calls, ops and ranges. That many make up to 400 MB of JSON. */
enum {
    DEFAULT_MOST_EVENTS = 500000
};

struct viewing {
    const struct frs_args *args;
    struct frs_part part;
    int64_t most_events;
    struct frs_policy policy;
    struct frs_interval opening;
};

static int check(struct frs_findings *findings)
{
    struct frs_analysis *analysis = findings->analysis;
    int err = frs_analysis_open_ordered(analysis);
    err = err ? err : frs_analysis_open_steps(analysis);
    err = err ? err : frs_analysis_open_collectives(analysis);
    err = err ? err : frs_run_checks(findings);
    return err ? err : frs_findings_finish(findings);
}

/* A run that cannot be simulated, such as one that hung, is still worth seeing. */
static void advise(struct frs_advice *advice, struct frs_part *process)
{
    if (process->process_id ? frs_advise_on_part(advice, process) : frs_advise(advice)) {
        frs_say("the view has no advice: %s", frs_error_message());
        advice->fixes.count = 0;
    }
}

static int export_view(struct frs_view *view, FILE *out)
{
    struct frs_progress progress;
    struct frs_export export = {view->analysis->trace, .watcher = {frs_progress_step, &progress}};
    frs_progress_begin(&progress, "exporting");
    int err = frs_view_write(view, &export, out);
    frs_progress_end(&progress);
    return err;
}

static int write_view(void *context, FILE *out)
{
    struct viewing *viewing = context;
    /* The whole of the time is analysed, whatever is shown of it. */
    struct frs_part process = viewing->part;
    process.has_window = false;
    struct frs_analysis analysis = {.part = &process};
    struct frs_findings findings = {
        .command = FRS_GATE_CHECK, .policy = &viewing->policy, .analysis = &analysis};
    struct frs_advice advice = {0};
    struct frs_view view = {&analysis, &findings, .advice = &advice};
    int err = frs_open_to_copy(viewing->args->operands[0], false, &analysis.trace);
    err = err ? err : frs_part_resolve(analysis.trace, &process);
    err = err ? err : check(&findings);
    /* Advice on one process needs its peers, which are not drawn. */
    struct frs_part with_peers = process;
    struct frs_analysis of_peers = {.trace = analysis.trace};
    advice.analysis = process.process_id ? &of_peers : &analysis;
    if (!err && analysis.by_start.count)
        advise(&advice, &with_peers);
    err = err ? err : frs_view_choose(&view, &viewing->part, viewing->most_events);
    err = err ? err : export_view(&view, out);
    if (!err && *view.left_out)
        frs_say("%s; --from, --until and --rank choose another part", view.left_out);
    if (!err)
        frs_say_caveats(analysis.trace);
    viewing->opening = view.opening;
    frs_view_free(&view);
    frs_advice_free(&advice);
    frs_analysis_close(&of_peers);
    frs_findings_free(&findings);
    frs_analysis_close(&analysis);
    frs_trace_close(analysis.trace);
    return err;
}

/* The file is in memory, so nothing is left behind however the command ends. */
static int serve_view(struct viewing *viewing, struct frs_viewer_server *server, const char *viewer)
{
    int fd = memfd_create("freshet-view", MFD_CLOEXEC);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file)
        return frs_fail_errno("cannot make a file for the viewer");
    int err = write_view(viewing, file);
    if (!err && (fflush(file) || ferror(file)))
        err = frs_fail_errno("cannot write the file for the viewer");
    err = err ? err : frs_open_viewer(server, viewer, viewing->opening);
    if (!err) {
        frs_say("serving the trace on 127.0.0.1:%d; Ctrl-C stops", server->port);
        err = frs_viewer_server_run(server, fd);
    }
    fclose(file);
    return err;
}

static int show(struct viewing *viewing)
{
    const struct frs_args *args = viewing->args;
    const char *viewer = frs_args_text(args, "ui", FRS_PUBLIC_VIEWER);
    struct frs_viewer_server server = {0};
    int64_t port = FRS_VIEWER_PORT;
    int err = frs_args_int(args, "port", 0, UINT16_MAX, &port);
    err = err ? err : frs_viewer_server_open(&server, viewer, (int)port, args->operands[0]);
    err = err ? err : serve_view(viewing, &server, viewer);
    frs_viewer_server_close(&server);
    return err;
}

static int run(const struct frs_args *args)
{
    struct viewing viewing = {args, .most_events = DEFAULT_MOST_EVENTS};
    enum frs_format unused;
    int err = frs_policy_from_args(args, FRS_GATE_CHECK, &viewing.policy);
    err = err ? err : frs_args_format(args, &unused);
    err = err ? err : frs_args_part(args, &viewing.part);
    err = err ? err : frs_args_int(args, "max-events", 1, INT64_MAX, &viewing.most_events);
    if (!err)
        err = frs_args_has(args, "output") ? frs_output_write(args, "output", write_view, &viewing)
                                           : show(&viewing);
    frs_policy_free(&viewing.policy);
    return err;
}

static const struct frs_option options[] = {
    {"ui", 0, "FOLDER", "use this build of Perfetto's UI, or the one at this URL"},
    {"port", 0, "N", "serve on this port of 127.0.0.1; 0 for any (default: 9001)"},
    {"from", 0, "TIME", "only from this time of the trace, such as 1.5s or 40ms"},
    {"until", 0, "TIME", "only until this time"},
    FRS_OPTIONS_PROCESS,
    {"max-events", 0, "N", "calls, ops and ranges to show at most (default: 500000)"},
    {"config", 'c', "FILE", "find what this policy file of 'freshet check' asks for"},
    {"output", 'o', "FILE", "write the viewer's file, as JSON, and serve nothing"},
    FRS_OPTION_FORCE,
    FRS_OPTION_IDLE_FORMAT,
    {0},
};

const struct frs_command frs_command_view = {
    .name = "view",
    .operands = "TRACE",
    .summary = "Open a trace in Perfetto, with findings, advice and steps",
    .description =
        "Opens " FRS_PUBLIC_VIEWER " in your browser ($BROWSER, else xdg-open), which "
        "reads the trace from this command over loopback: nothing is uploaded. Over SSH "
        "it prints the port to forward. Of a trace that is too large, it shows a typical "
        "step and the slowest.",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
