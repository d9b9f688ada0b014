#include "tracer/collector/windows.h"

#include "tracer/collector/model.h"

static void write_window(struct frs_process *process, int64_t end_ns)
{
    const struct frs_latest_window *window = &process->window;
    struct frs_window_row row = {window->id, process->row.id, window->start_ns,
                                 FRS_MAX(window->start_ns, end_ns)};
    frs_sink_add(process->sink, FRS_TABLE_WINDOWS, &row);
}

void frs_on_window(struct frs_process *process, struct frs_thread_state *thread, const void *record)
{
    (void)thread;
    const struct frs_pair_record *opening = record;
    struct frs_latest_window *window = &process->window;
    /* Events may have been recorded while the window was shut. */
    process->objects.epoch++;
    if (window->last_call_ns && !opening->first)
        return;
    if (window->last_call_ns) {
        window->id = window->id ? window->id : frs_sink_new_id(process->sink, FRS_TABLE_WINDOWS);
        write_window(process, opening->first - process->setup.origin_ns);
        window->id = frs_sink_new_id(process->sink, FRS_TABLE_WINDOWS);
    }
    window->start_ns = process->now_ns;
    window->last_call_ns = 0;
}

void frs_show_window(struct frs_process *process)
{
    if (process->window.id)
        write_window(process, process->window.last_call_ns);
}
