#include "schedule/steps/false_loops.h"

#include "schedule/steps/levels.h"

enum {
    MOST_REHEARSALS = 3
};

static uint32_t start_of(const struct frs_repetition *loop)
{
    return loop->steps.items[0].first;
}

static uint32_t end_of(const struct frs_repetition *loop)
{
    return loop->steps.items[loop->steps.count - 1].end;
}

/* What says that a repetition is the program's work, whatever its size. */
static bool is_surely_loop(const struct frs_sequence *sequence, const struct frs_repetition *loop)
{
    return loop->is_named_step || frs_spans_threads(sequence, loop);
}

/* Only the uploads before the work, or only syncs. */
static bool is_loading(const struct frs_sequence *sequence, const struct frs_repetition *loop,
                       const struct frs_content *content)
{
    if (loop->is_named_step)
        return false;

    bool precedes_work = false;
    for (size_t i = start_of(loop); !precedes_work && i < sequence->items.count; i++)
        precedes_work = sequence->items.items[i].traits & FRS_TRAIT_COMPUTES;
    return !content->ops ||
           (!content->kernels && !(content->traits & FRS_TRAIT_DOWNLOADS) && precedes_work);
}

/* A few eager steps before each graph is captured, as PyTorch asks for. */
static bool rehearses(const struct frs_sequence *sequence, const struct frs_repetition *loop,
                      const struct frs_repetition *next)
{
    if (loop->is_named_step || start_of(loop) >= start_of(next))
        return false;
    bool launches_graph = false;
    for (uint32_t i = start_of(next); i < end_of(next); i++)
        launches_graph |= sequence->items.items[i].traits & FRS_TRAIT_GRAPH;
    /* The last rehearsal may have been taken for the first step of the next loop. */
    size_t captures = 0;
    for (uint32_t i = start_of(loop) + 1; i < next->steps.items[0].end; i++)
        captures += sequence->items.items[i].follows_capture;
    return launches_graph && loop->steps.count <= MOST_REHEARSALS * FRS_MAX(captures, 1);
}

/*
 * Initialising, tuning and saving repeat too, but only once for each weight or kernel of the main
 * loop. So do the layers of a step that was cut off.
 */
static bool serves_main(const struct frs_sequence *sequence, const struct frs_repetition *loop,
                        const struct frs_content *content, bool is_new,
                        const struct frs_repetition *main, size_t main_ops)
{
    if (loop == main || is_surely_loop(sequence, loop))
        return false;
    /*
     * Between the main loop's steps, what takes no input is layers if it gives no result, and
     * logging if it runs hardly any kernels for one.
     */
    bool is_between = start_of(loop) < end_of(main) && start_of(main) < end_of(loop);
    bool has_input = content->traits & FRS_TRAIT_UPLOADS;
    if (is_between && !has_input &&
        (!(content->traits & FRS_TRAITS_READ_BACK) || content->kernels <= 2))
        return true;
    /* Evaluation may keep its results on the device, and be small beside steps that accumulate. */
    if (is_between && has_input && content->kernels > 2 && frs_spans_threads(sequence, main))
        return false;
    bool is_large = content->ops * main->steps.count >= 2 * main_ops;
    if (start_of(loop) < start_of(main))
        return !is_large || (frs_spans_threads(sequence, main) && content->kernels <= 2);
    bool reads_results =
        content->kernels && (content->traits & FRS_TRAITS_READ_BACK) && loop->steps.count > 2;
    return !is_large && !reads_results && !(is_new && content->kernels > 2);
}

static int has_new_kernels(const struct frs_sequence *sequence, const struct frs_repetition *loop,
                           const struct frs_repetition *main, bool *out)
{
    struct frs_nest nest;
    int err = frs_measure_nest(sequence, loop, main, &nest);
    *out = nest.rest.kernels;
    return err;
}

/* One forward and one backward pass: what repeats in either is layers. */
static bool is_single_pass(const struct frs_sequence *sequence, size_t work)
{
    size_t elsewhere = 0;
    frs_vec_each(item, &sequence->items)
        elsewhere += item->thread != sequence->thread && (item->traits & FRS_TRAIT_COMPUTES);
    return 4 * elsewhere > work && 4 * elsewhere < 3 * work;
}

/*
 * One forward pass: input is uploaded, goes through layers that never meet the host, and ends in
 * kernels of its own. A loop after set-up looks the same, so the layers must also come in stages
 * with other kernels between, or the model have been loaded before the recording began.
 */
static int is_forward_pass(const struct frs_sequence *sequence, const struct frs_repetition *loop,
                           bool *out)
{
    bool *seen = calloc(sequence->symbol_count + 1, sizeof *seen);
    if (!seen)
        return frs_fail_memory();
    struct frs_content layers = {0}, stages = {0}, before = {0}, after = {0};
    frs_add_content(sequence, loop->model, seen, &layers);
    frs_add_content(sequence, (struct frs_item_span){.end = start_of(loop)}, seen, &before);
    frs_add_content(sequence,
                    (struct frs_item_span){.first = end_of(loop), .end = sequence->items.count},
                    seen, &after);
    frs_add_content(sequence, (struct frs_item_span){.first = start_of(loop), .end = end_of(loop)},
                    seen, &stages);
    free(seen);
    bool is_profile = layers.kernels > 3 && before.kernels &&
                      !sequence->items.items[start_of(loop)].follows_allocation;
    *out = loop->steps.count <= FRS_MOST_LAYERS &&
           !(stages.traits & (FRS_TRAIT_UPLOADS | FRS_TRAITS_READ_BACK)) &&
           (before.traits & FRS_TRAIT_UPLOADS) && after.kernels &&
           (is_profile || stages.kernels > 1);
    return 0;
}

int frs_drop_false_loops(const struct frs_sequence *sequence, struct frs_repetitions *loops)
{
    struct frs_item_span whole = {.end = sequence->items.count};
    struct frs_content all;
    struct frs_content *contents = calloc(loops->count + 1, sizeof *contents);
    int err =
        contents ? frs_content_of(sequence, &(struct frs_repetition){.steps = {&whole, 1, 1}}, &all)
                 : frs_fail_memory();
    size_t main = loops->count, main_weight = 0, work = 0;
    bool is_sure = false;
    for (size_t i = 0; !err && i < loops->count; i++) {
        struct frs_repetition *loop = &loops->items[i];
        err = frs_content_of(sequence, loop, &contents[i]);
        bool is_dropped = err || is_loading(sequence, loop, &contents[i]);
        frs_vec_each(other, loops)
            is_dropped |= rehearses(sequence, loop, other);
        if (is_dropped) {
            all.work -= contents[i].work;
            loop->period = 0;
            continue;
        }
        size_t weight = 1 + contents[i].ops + (is_surely_loop(sequence, loop) ? all.ops : 0);
        if (weight > main_weight) {
            main = i;
            main_weight = weight;
            is_sure = is_surely_loop(sequence, loop);
        }
    }
    for (size_t i = 0; !err && i < loops->count; i++) {
        struct frs_repetition *loop = &loops->items[i];
        bool is_new;
        if (loop->period &&
            !(err = has_new_kernels(sequence, loop, &loops->items[main], &is_new)) &&
            serves_main(sequence, loop, &contents[i], is_new, &loops->items[main],
                        contents[main].ops))
            loop->period = 0;
        work += loop->period ? contents[i].work : 0;
    }
    free(contents);
    bool is_pass = false;
    if (!err && main < loops->count)
        err = is_forward_pass(sequence, &loops->items[main], &is_pass);
    if (err)
        return err;
    bool has_loops =
        is_sure || (2 * work >= all.work && !is_pass && !is_single_pass(sequence, all.work));
    size_t kept = 0;
    frs_vec_each(loop, loops) {
        if (has_loops && loop->period)
            loops->items[kept++] = *loop;
        else
            frs_vec_free(&loop->steps);
    }
    loops->count = kept;
    return 0;
}
