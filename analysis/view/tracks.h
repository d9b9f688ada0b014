/* What a view has besides the export. */
#pragma once

#include "analysis/export/chrome.h"
#include "analysis/view/view.h"

/* Steps, findings and advice. */
int frs_write_tracks(struct frs_chrome *chrome, const struct frs_view *view);
/* Queue depth and copy bandwidth. */
int frs_write_counters(struct frs_chrome *chrome, const struct frs_view *view);
