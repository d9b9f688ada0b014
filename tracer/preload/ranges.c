/* Ranges, from NVTX and from libfreshet. One that began inside the capture window also ends. */
#include "common/operators.h"
#include "tracer/preload/ring.h"
#include "tracer/preload/window.h"

/* What beginning a range did, and its end must undo. */
enum {
    WAS_SENT = 1,
    OPENED_WINDOW = 2,
    STATE_BITS = 2,
    BEGAN_OPERATOR = 4, /* never of an interval */
};

/* An interval gets its key in *key. */
static bool send_range(enum frs_record_type type, enum frs_range_kind kind, const char *domain,
                       const char *name, uint64_t *key)
{
    enum frs_loss loss = type == FRS_RECORD_RANGE_BEGIN ? FRS_LOSS_RANGE : FRS_LOSS_OTHER;
    struct frs_ring_writer *writer = frs_ring_begin(&frs_this_thread, loss);
    if (!writer)
        return false;
    if (key && type == FRS_RECORD_RANGE_BEGIN)
        *key = ++writer->last_token;
    struct frs_range_record record = {
        .head = {.type = type, .marks = kind, .detail = frs_ring_name(writer, domain, 0)},
        .key = key ? *key : 0,
    };
    bool is_sent = frs_ring_put(writer, loss, &record.head, sizeof record, name);
    frs_ring_end(writer);
    return is_sent;
}

static unsigned begin(enum frs_range_kind kind, const char *domain, const char *name, uint64_t *key)
{
    if (!frs_is_joined())
        return 0;
    unsigned state = kind != FRS_RANGE_MARK && frs_window_begin_range(name) ? OPENED_WINDOW : 0;
    if (frs_window_is_open() && send_range(FRS_RECORD_RANGE_BEGIN, kind, domain, name, key))
        state |= WAS_SENT;
    return state;
}

static void end(unsigned state, enum frs_range_kind kind, const char *domain, uint64_t *key)
{
    if ((state & WAS_SENT) && frs_is_joined())
        send_range(FRS_RECORD_RANGE_END, kind, domain, NULL, key);
    if (state & BEGAN_OPERATOR)
        frs_emit_operator_end(NULL);
    if (state & OPENED_WINDOW)
        frs_window_end_range();
}

/* A range of emit_nvtx(). Where PyTorch reports to us as well, it has just begun this operator. */
static unsigned begin_operator(const char *name)
{
    unsigned state =
        frs_guest.state == FRS_GUEST_JOINED && frs_window_begin_range(name) ? OPENED_WINDOW : 0;
    if (frs_emit_operator_detail(name))
        return state;
    frs_emit_operator_begin(NULL, name);
    return state | BEGAN_OPERATOR;
}

static enum frs_range_kind kind_in(const char *domain)
{
    return frs_is_library_domain(domain) ? FRS_RANGE_OPERATOR : FRS_RANGE_ANNOTATION;
}

static struct frs_pushed_range *pushed_at(struct frs_thread *thread, uint32_t depth)
{
    return &thread->ranges[depth % FRS_TRACKED_RANGES];
}

void frs_emit_range_push(const char *domain, const char *name)
{
    char operator_name[FRS_OPERATOR_NAME_BYTES];
    unsigned state = !domain && frs_read_emitted_name(name, operator_name)
                         ? begin_operator(operator_name)
                         : begin(kind_in(domain), domain, name, NULL);
    struct frs_thread *thread = &frs_this_thread;
    *pushed_at(thread, thread->range_depth++) = (struct frs_pushed_range){domain, state};
}

static bool is_same_domain(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

void frs_emit_range_pop(const char *domain)
{
    struct frs_thread *thread = &frs_this_thread;
    uint32_t depth = thread->range_depth;
    uint32_t floor = depth - FRS_MIN(depth, FRS_TRACKED_RANGES);
    while (depth > floor && !is_same_domain(pushed_at(thread, depth - 1)->domain, domain))
        depth--;
    if (depth == floor)
        return;
    unsigned state = pushed_at(thread, depth - 1)->state;
    for (; depth < thread->range_depth; depth++)
        *pushed_at(thread, depth - 1) = *pushed_at(thread, depth);
    thread->range_depth--;
    end(state, kind_in(domain), domain, NULL);
}

void frs_emit_mark(const char *domain, const char *name)
{
    begin(FRS_RANGE_MARK, domain, name, NULL);
}

uint64_t frs_emit_interval_start(const char *domain, const char *name)
{
    uint64_t key = 1;
    unsigned state = begin(FRS_RANGE_INTERVAL, domain, name, &key);
    return key << STATE_BITS | state;
}

void frs_emit_interval_end(uint64_t key)
{
    uint64_t sent_key = key >> STATE_BITS;
    end(key & (WAS_SENT | OPENED_WINDOW), FRS_RANGE_INTERVAL, NULL, &sent_key);
}
