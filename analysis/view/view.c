#include "analysis/view/view.h"

#include "analysis/view/tracks.h"

static int write_more(struct frs_chrome *chrome, void *view)
{
    int err = frs_write_tracks(chrome, view);
    return err ? err : frs_write_counters(chrome, view);
}

int frs_view_write(struct frs_view *view, struct frs_export *export, FILE *out)
{
    struct frs_chrome chrome = {
        .export = export,
        .analysis = view->analysis,
        .part = {.process_id = view->analysis->part->process_id, .has_window = !view->is_whole},
        .shown = view->shown,
    };
    return frs_chrome_write(&chrome, out, write_more, view);
}

void frs_view_free(struct frs_view *view)
{
    frs_vec_free(&view->shown);
}
