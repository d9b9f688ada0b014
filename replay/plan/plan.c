#include "replay/plan/plan.h"

#include <stdio.h>

#define SAVED_VECTORS(X) \
    X(threads) X(streams) X(events) X(graphs) X(works) X(instructions) X(captured)

static const uint64_t magic = UINT64_C(0x6e616c7073726621);

static bool put(FILE *file, const void *items, size_t size, size_t count)
{
    return count == 0 || fwrite(items, size, count, file) == count;
}

static bool get(FILE *file, void *items, size_t size, size_t count)
{
    return fread(items, size, count, file) == count;
}

int frs_plan_save(const struct frs_plan *plan, const char *path)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return frs_fail_errno("cannot write %s", path);
    bool ok =
        put(file, &magic, sizeof magic, 1) && put(file, &plan->settings, sizeof plan->settings, 1);
#define PUT(vec)                                                 \
    ok = ok && put(file, &plan->vec.count, sizeof(size_t), 1) && \
         put(file, plan->vec.items, sizeof *plan->vec.items, plan->vec.count);
    SAVED_VECTORS(PUT)
    return fclose(file) == 0 && ok ? 0 : frs_fail_errno("cannot write %s", path);
}

int frs_plan_load(const char *path, struct frs_plan *plan)
{
    *plan = (struct frs_plan){0};
    FILE *file = fopen(path, "re");
    if (!file)
        return frs_fail_errno("cannot read %s", path);
    uint64_t found;
    bool ok = get(file, &found, sizeof found, 1) && found == magic &&
              get(file, &plan->settings, sizeof plan->settings, 1);
#define GET(vec)                                                 \
    ok = ok && get(file, &plan->vec.count, sizeof(size_t), 1) && \
         !frs_vec_reserve(&plan->vec, plan->vec.count) &&        \
         get(file, plan->vec.items, sizeof *plan->vec.items, plan->vec.count);
    SAVED_VECTORS(GET)
    fclose(file);
    return ok ? 0 : frs_fail(-EBADMSG, "%s is not a whole replay plan", path);
}

void frs_plan_free(struct frs_plan *plan)
{
#define FREE(vec) frs_vec_free(&plan->vec);
    SAVED_VECTORS(FREE)
    frs_vec_free(&plan->adaptations);
}
