/*
 * An outline as text: a line for each scope, item and fact. A line is a keyword, perhaps a name,
 * and then key=value pairs. docs/diff.md has an example.
 */
#include "analysis/gate/diff/baseline.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "analysis/gate/lines.h"
#include "common/search.h"

#define MAGIC "freshet-baseline"
#define SETTLED "settled"

static const char *const item_words[FRS_ITEM_KINDS] = {"range", "enter", "kernel", "graph", "op"};
static const char *const fact_words[FRS_FACT_KINDS] = {
    "after", "pageable", "default-stream", "contains", "edge", "sync",
    "wait",  "idle",     "event",          "setting",  "site"};
static const char *const trait_words[FRS_TRAITS] = {"stream", "kind", "priority"};
static const char *const workload_words[] = {"loop", "test", "whole"};
static const char *const measure_words[FRS_MEASURE_SAVED_KINDS] = {"launches",
                                                                   "stalls",
                                                                   "blocking-calls",
                                                                   "uploaded",
                                                                   "downloaded",
                                                                   "pageable-uploaded",
                                                                   "pageable-downloaded",
                                                                   "faulted",
                                                                   "faulted-back",
                                                                   "communicated",
                                                                   "early-bytes",
                                                                   "overlapped-bytes",
                                                                   "collectives",
                                                                   "early",
                                                                   "overlapped",
                                                                   "opaque-graphs",
                                                                   "eager",
                                                                   "graphed"};
/* By whether a stream waited, plus twice whether a poll succeeded. */
static const char *const settling_words[] = {"sync", "wait", "poll", "wait-or-poll"};
/* By whether a fact held, plus twice whether it was missed. */
static const char class_marks[] = "-yn~";

/* Items of one scope and name are told apart by their order, from 1. */
static uint64_t item_key(uint64_t scope_key, uint32_t name, uint32_t nth)
{
    return frs_hash_mix(frs_hash_mix(1, scope_key), (uint64_t)name << 32 | nth);
}

/* Fills `nths` for each of some items, and `items` by item_key(). */
static int number_items(const struct frs_outline *outline, size_t first, size_t end,
                        struct frs_map *nths, struct frs_map *items)
{
    for (size_t i = first; i < end; i++) {
        const struct frs_item *item = &outline->items.items[i];
        const struct frs_scope *scope = &outline->scopes.items[item->scope];
        uint64_t path = frs_scope_key(scope->process, scope->path);
        uint64_t counter = item_key(path, item->name, 0);
        int64_t nth = frs_map_get(items, counter, 0) + 1;
        if (frs_item_is_work(item) &&
            (frs_map_put(items, counter, nth) || frs_map_put(nths, i, nth) ||
             frs_map_put(items, item_key(path, item->name, nth), (int64_t)i)))
            return -ENOMEM;
    }
    return 0;
}

/* Any bytes come back as they were: all but plain ASCII words are quoted, with \xNN escapes. */
static void write_word(FILE *out, const char *key, const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-~";
    const char *quote = *key && *text && !text[strspn(text, plain)] ? "" : "\"";
    fprintf(out, " %s%s%s", key, *key ? "=" : "", quote);
    for (const unsigned char *next = (const void *)text; *next; next++)
        fprintf(out, *next < ' ' || *next > '~' || strchr("\"\\", *next) ? "\\x%02x" : "%c", *next);
    fputs(quote, out);
}

static void write_count(FILE *out, const char *key, unsigned count, unsigned usual)
{
    if (count != usual)
        fprintf(out, count == FRS_MANY ? " %s=many" : " %s=%u", key, count);
}

/* The keys with which a line names an item. */
struct naming {
    const char *name, *nth, *scope;
};
static const struct naming as_source = {"", "nth", "in"};
static const struct naming as_next = {"before", "before-nth", "before-in"};

static void write_name(const struct frs_outline *outline, struct naming keys, uint32_t item,
                       uint32_t owner, const struct frs_map *nths, FILE *out)
{
    const struct frs_item *items = outline->items.items;
    write_word(out, keys.name, frs_outline_string(outline, items[item].name));
    if (frs_map_get(nths, item, 1) > 1)
        fprintf(out, " %s=%u", keys.nth, (unsigned)frs_map_get(nths, item, 1));
    if (items[item].scope != items[owner].scope)
        write_word(out, keys.scope, frs_outline_path(outline, items[item].scope));
}

static void write_when(const struct frs_item *item, uint8_t held, uint8_t missed, FILE *out)
{
    char when[FRS_CLASSES + 1] = "";
    for (int run_class = 0; run_class < frs_class_count(item); run_class++)
        when[run_class] = class_marks[(held >> run_class & 1) + 2 * (missed >> run_class & 1)];
    if (when[strspn(when, "y")])
        write_word(out, "when", when);
}

static void write_fact(const struct frs_outline *outline, const struct frs_fact *fact,
                       const struct frs_map *nths, FILE *out)
{
    const struct frs_item *item = &outline->items.items[fact->key.item];
    fprintf(out, "    %s", fact_words[fact->key.kind]);
    if (fact->key.kind == FRS_FACT_AFTER) {
        write_name(outline, as_source, fact->key.object, fact->key.item, nths, out);
        write_word(out, "by", frs_word(&frs_reasons, fact->reason));
    } else if (fact->key.object != FRS_NONE) {
        write_word(out, "", frs_outline_string(outline, fact->key.object));
    }
    if (fact->key.kind == FRS_FACT_EDGE)
        write_word(out, "after", frs_outline_string(outline, fact->key.number));
    else if (fact->key.kind == FRS_FACT_SITE)
        fprintf(out, " line=%u", fact->key.number);
    else if (fact->key.number > 0)
        fprintf(out, fact->key.kind == FRS_FACT_AFTER ? " back=%u" : " again=%u", fact->key.number);
    if (fact->key.kind < FRS_FACT_SETTING && fact->key.kind != FRS_FACT_EDGE)
        write_when(item, fact->held, fact->missed, out);
    if (fact->key.kind == FRS_FACT_SYNC || fact->key.kind == FRS_FACT_PAGEABLE ||
        fact->key.kind == FRS_FACT_SITE)
        fprintf(out, " per-step=%.6g", fact->per_step);
    putc('\n', out);
}

static void write_settled(const struct frs_outline *outline, const struct frs_settled *fact,
                          const struct frs_map *nths, FILE *out)
{
    fputs("    " SETTLED, out);
    write_name(outline, as_source, fact->key.source, fact->key.item, nths, out);
    if (fact->key.is_foreign)
        write_word(out, "thread", "other");
    if (fact->key.back > 0)
        fprintf(out, " back=%u", fact->key.back);
    if (fact->key.next != FRS_NONE)
        write_name(outline, as_next, fact->key.next, fact->key.item, nths, out);
    write_word(out, "by", settling_words[fact->by_wait + 2 * fact->is_polled]);
    if (fact->wait_path != FRS_NONE)
        write_word(out, "wait-in", frs_outline_string(outline, fact->wait_path));
    write_when(&outline->items.items[fact->key.item], fact->held, fact->missed, out);
    putc('\n', out);
}

static void write_item(const struct frs_outline *outline, const struct frs_item *item, FILE *out)
{
    const struct frs_scope *scope = &outline->scopes.items[item->scope];
    if (item->kind == FRS_ITEM_START && scope->parent == FRS_NONE) {
        fputs("\nprocess", out);
        write_word(out, "", frs_outline_string(outline, scope->process));
        fputs(outline->joins_backward ? " backward=joined\n" : "\n", out);
    }
    if (item->kind == FRS_ITEM_START) {
        fprintf(out, "\n%s", item_words[item->kind]);
        write_word(out, "", frs_outline_path(outline, item->scope));
        write_count(out, "instances", outline->scopes.items[item->scope].repeats ? FRS_MANY : 1, 1);
    } else {
        fprintf(out, "  %s", item_words[item->kind]);
        write_word(out, "", frs_outline_string(outline, item->name));
    }
    if (item->lane > 0)
        fprintf(out, " lane=%u", item->lane);
    for (int trait = 0; trait < FRS_TRAITS; trait++) {
        if (item->traits[trait] != FRS_NONE)
            write_word(out, trait_words[trait], frs_outline_string(outline, item->traits[trait]));
    }
    write_count(out, "runs", item->runs, 1);
    write_count(out, "trips", item->trips, item->runs > 0);
    putc('\n', out);
}

/* Which of two threads' loops began first is luck. */
static int compare_workloads(const void *left, const void *right, void *context)
{
    const struct frs_outline *outline = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = strcmp(frs_outline_string(outline, outline->workloads.items[a].name),
                       frs_outline_string(outline, outline->workloads.items[b].name));
    double a_launches = frs_outline_measure(outline, a, FRS_MEASURE_LAUNCHES, FRS_NONE).typical;
    double b_launches = frs_outline_measure(outline, b, FRS_MEASURE_LAUNCHES, FRS_NONE).typical;
    return order                      ? order
           : a_launches != b_launches ? FRS_COMPARE(b_launches, a_launches)
                                      : FRS_COMPARE(a, b);
}

static void write_workload(const struct frs_outline *outline, uint32_t index, FILE *out)
{
    const struct frs_workload *workload = &outline->workloads.items[index];
    fprintf(out, "  %s", workload_words[workload->kind]);
    if (workload->name != FRS_NONE)
        write_word(out, "", frs_outline_string(outline, workload->name));
    fputs(workload->is_main ? "\n" : " main=no\n", out);
    frs_measures_each(measure, outline, index)
    {
        if (measure->kind >= FRS_MEASURE_SAVED_KINDS)
            break;
        fprintf(out, "    %s", measure_words[measure->kind]);
        if (measure->name != FRS_NONE)
            write_word(out, "", frs_outline_string(outline, measure->name));
        if (measure->spread.low == measure->spread.high)
            fprintf(out, " per-step=%" PRId64 "\n", measure->spread.low);
        else
            fprintf(out, " per-step=%.6g least=%" PRId64 " most=%" PRId64 "\n",
                    measure->spread.typical, measure->spread.low, measure->spread.high);
    }
}

void frs_baseline_begin(const struct frs_outline *outline, FILE *out)
{
    fprintf(out, MAGIC " version=2%s%s%s%s\n", outline->knows_settings ? "" : " settings=unknown",
            outline->hides_waits ? " waits=unknown" : "",
            outline->has_wide_syncs ? " syncs=wide" : "",
            outline->is_emulated ? " device=emulated" : "");
}

void frs_baseline_end(FILE *out)
{
    fputs("\nend\n", out);
}

int frs_baseline_write_items(const struct frs_outline *outline, size_t first, size_t end, FILE *out)
{
    struct frs_map nths = {0}, items = {0};
    int err = number_items(outline, first, end, &nths, &items);
    struct frs_groups by_top = {0};
    err = err ? err : frs_group_workloads(outline, &by_top);
    size_t settled =
        FRS_COUNT_LEADING(i, outline->settled.count, outline->settled.items[i].key.item < first);
    for (size_t index = first; index < end; index++) {
        const struct frs_item *item = &outline->items.items[index];
        write_item(outline, item, out);
        for (uint32_t i = 0; i < item->fact_count; i++)
            write_fact(outline, &outline->facts.items[item->first_fact + i], &nths, out);
        for (; settled < outline->settled.count &&
               outline->settled.items[settled].key.item == item - outline->items.items;
             settled++)
            write_settled(outline, &outline->settled.items[settled], &nths, out);
        const struct frs_scope *scope = &outline->scopes.items[item->scope];
        if (err || item + 1 < outline->items.items + scope->first_item + scope->item_count)
            continue;
        uint32_t *workloads = by_top.members + by_top.starts[item->scope];
        size_t count = by_top.starts[item->scope + 1] - by_top.starts[item->scope];
        qsort_r(workloads, count, sizeof *workloads, compare_workloads, (void *)outline);
        for (size_t i = 0; i < count; i++)
            write_workload(outline, workloads[i], out);
    }
    frs_groups_free(&by_top);
    frs_map_free(&nths);
    frs_map_free(&items);
    return err;
}

int frs_outline_write(const struct frs_outline *outline, FILE *out)
{
    frs_baseline_begin(outline, out);
    int err = frs_baseline_write_items(outline, 0, outline->items.count, out);
    frs_baseline_end(out);
    return err;
}

enum {
    MAX_PAIRS = 12
};

struct line {
    const char *keyword;
    const char *keys[MAX_PAIRS]; /* "" for the name; NULL once it has been used */
    const char *values[MAX_PAIRS];
    int count;
    bool is_bad;
};

struct reader {
    struct frs_outline *outline;
    FRS_VEC(uint64_t) sources; /* for each fact, the item_key() that it comes after */
    FRS_VEC(uint64_t) settled_sources, settled_nexts;
    uint32_t process;
    bool has_begun, has_ended;
};

/* Unquotes the value at *text in place, and moves past it. NULL if it is malformed. */
static const char *take_value(char **text)
{
    char *start = *text;
    if (*start != '"') {
        *text += strcspn(start, " \t");
        if (**text)
            *(*text)++ = '\0';
        return start;
    }
    char *end = start, *next = start + 1;
    for (; *next && *next != '"'; next++) {
        bool is_escape = next[0] == '\\' && next[1] == 'x' && isxdigit((unsigned char)next[2]) &&
                         isxdigit((unsigned char)next[3]);
        *end++ = is_escape ? (char)strtol((char[]){next[2], next[3], '\0'}, NULL, 16) : *next;
        next += is_escape ? 3 : 0;
    }
    bool is_closed = *next;
    *end = '\0';
    *text = next + is_closed;
    return is_closed ? start : NULL;
}

static struct line split(char *text)
{
    text = frs_cut_comment(text, "#");
    struct line line = {.keyword = take_value(&text)};
    line.is_bad = !line.keyword;
    while (*(text += strspn(text, " \t")) && !line.is_bad && line.count < MAX_PAIRS) {
        line.keys[line.count] = *text == '"' ? "" : strsep(&text, "=");
        line.values[line.count] = text ? take_value(&text) : NULL;
        if (!line.values[line.count++])
            return (struct line){.keyword = "", .is_bad = true};
    }
    return line.is_bad ? (struct line){.keyword = "", .is_bad = true} : line;
}

static const char *take(struct line *line, const char *key, const char *fallback)
{
    for (int i = 0; i < line->count; i++) {
        if (line->keys[i] && strcmp(line->keys[i], key) == 0) {
            line->keys[i] = NULL;
            return line->values[i];
        }
    }
    return fallback;
}

static uint32_t take_count(struct line *line, const char *key, uint32_t usual, uint32_t most)
{
    const char *text = take(line, key, NULL);
    if (!text)
        return usual;
    char *end;
    unsigned long count = strtoul(text, &end, 10);
    if (strcmp(text, "many") == 0)
        return FRS_MANY;
    line->is_bad |= end == text || *end || count > most;
    return count;
}

#define find_word(words, count, word) frs_word_number(&(struct frs_vocabulary){words, count}, word)

/* Counts are capped as times are, so that no sum of them overflows. */
static double take_amount(struct line *line, const char *key, double usual)
{
    const char *text = take(line, key, NULL);
    if (!text)
        return usual;
    char *end;
    double amount = strtod(text, &end);
    bool is_sound = end > text && !*end && amount >= 0 && amount <= 2.0 * (double)FRS_MAX_TIME_NS;
    line->is_bad |= !is_sound;
    return is_sound ? amount : usual;
}

/* It belongs to the scope that it stands in. */
static int read_workload(struct frs_outline *outline, struct line *line,
                         enum frs_workload_kind kind)
{
    struct frs_workload workload = {kind, outline->items.items[outline->items.count - 1].scope,
                                    frs_outline_intern(outline, take(line, "", NULL)),
                                    .is_main = !take(line, "main", NULL)};
    return frs_vec_push(&outline->workloads, workload);
}

static int read_measure(struct frs_outline *outline, struct line *line, enum frs_measure_kind kind)
{
    double mean = take_amount(line, "per-step", 0);
    struct frs_measure measure = {outline->workloads.count - 1,
                                  kind,
                                  frs_outline_intern(outline, take(line, "", NULL)),
                                  {mean, (int64_t)take_amount(line, "least", mean),
                                   (int64_t)take_amount(line, "most", mean)}};
    return frs_vec_push(&outline->measures, measure);
}

static int read_item(struct reader *reader, struct line *line, enum frs_item_kind kind)
{
    struct frs_outline *outline = reader->outline;
    struct frs_item item = {.kind = kind, .name = FRS_NONE};
    const char *name = take(line, "", "");
    if (kind == FRS_ITEM_START) {
        int err = frs_outline_add_scope(outline, reader->process, name, &item.scope);
        if (err)
            return err;
        struct frs_scope *scope = &outline->scopes.items[item.scope];
        line->is_bad |= scope->item_count > 0 ||
                        frs_outline_find_scope(outline, reader->process,
                                               frs_outline_intern(outline, "")) == FRS_NONE;
        scope->first_item = outline->items.count;
        scope->repeats = take_count(line, "instances", 1, FRS_MANY) > 1;
    } else {
        item.scope = outline->items.items[outline->items.count - 1].scope;
        item.name = frs_outline_intern(outline, name);
    }
    item.lane = take_count(line, "lane", 0, UINT32_MAX);
    for (int trait = 0; trait < FRS_TRAITS; trait++)
        item.traits[trait] = frs_item_is_work(&item)
                                 ? frs_outline_intern(outline, take(line, trait_words[trait], NULL))
                                 : FRS_NONE;
    item.runs = take_count(line, "runs", 1, FRS_MANY);
    item.trips = take_count(line, "trips", item.runs > 0, FRS_MANY);
    outline->scopes.items[item.scope].item_count++;
    return frs_vec_push(&outline->items, item);
}

/* Gives the item_key() of the item of this name that the line means. */
static uint64_t take_item(struct frs_outline *outline, struct line *line, struct naming keys,
                          uint32_t name)
{
    uint32_t scope = outline->items.items[outline->items.count - 1].scope;
    uint32_t path =
        frs_outline_intern(outline, take(line, keys.scope, frs_outline_path(outline, scope)));
    uint32_t nth = take_count(line, keys.nth, 1, UINT32_MAX);
    line->is_bad |= nth == 0;
    return item_key(frs_scope_key(outline->scopes.items[scope].process, path), name, nth);
}

static void take_when(struct line *line, const struct frs_item *item, uint8_t *held,
                      uint8_t *missed)
{
    const char *when = take(line, "when", "yyy");
    for (int run_class = 0; run_class < frs_class_count(item) && !line->is_bad; run_class++) {
        const char *mark = when[run_class] ? strchr(class_marks, when[run_class]) : NULL;
        line->is_bad |= !mark;
        *held |= mark ? ((mark - class_marks) & 1) << run_class : 0;
        *missed |= mark ? ((mark - class_marks) >> 1) << run_class : 0;
    }
}

static int read_fact(struct reader *reader, struct line *line, enum frs_fact_kind kind)
{
    struct frs_outline *outline = reader->outline;
    const struct frs_item *item = &outline->items.items[outline->items.count - 1];
    struct frs_fact fact = {.key = {outline->items.count - 1, kind,
                                    frs_outline_intern(outline, take(line, "", NULL)), 0}};
    fact.key.number = take_count(line, kind == FRS_FACT_AFTER ? "back" : "again", 0, FRS_MAX_BACK);
    if (kind == FRS_FACT_EDGE)
        fact.key.number = frs_outline_intern(outline, take(line, "after", ""));
    if (kind == FRS_FACT_SITE)
        fact.key.number = take_count(line, "line", 0, INT32_MAX);
    fact.per_step = take_amount(line, "per-step", -1);
    uint64_t source = 0;
    if (kind == FRS_FACT_AFTER) {
        int64_t reason = frs_word_number(&frs_reasons, take(line, "by", NULL));
        source = take_item(outline, line, as_source, fact.key.object);
        line->is_bad |= reason == FRS_NULL || !frs_item_is_work(item);
        fact.reason = reason == FRS_NULL ? FRS_REASON_STREAM : reason;
    }
    take_when(line, item, &fact.held, &fact.missed);
    int err = frs_vec_push(&outline->facts, fact);
    return err ? err : frs_vec_push(&reader->sources, source);
}

/* Until the items are known, the key holds their names. */
static int read_settled(struct reader *reader, struct line *line)
{
    struct frs_outline *outline = reader->outline;
    struct frs_settled fact = {.key.item = outline->items.count - 1};
    fact.key.source = frs_outline_intern(outline, take(line, "", NULL));
    fact.key.is_foreign = take(line, "thread", NULL);
    fact.key.back = take_count(line, "back", 0, FRS_MAX_BACK);
    fact.key.next = frs_outline_intern(outline, take(line, as_next.name, NULL));
    fact.wait_path = frs_outline_intern(outline, take(line, "wait-in", NULL));
    int64_t how = find_word(settling_words, FRS_COUNT(settling_words), take(line, "by", ""));
    line->is_bad |= how < 0;
    fact.by_wait = how & 1;
    fact.is_polled = how & 2;
    take_when(line, &outline->items.items[fact.key.item], &fact.held, &fact.missed);
    int err = frs_vec_push(&outline->settled, fact);
    if (!err)
        err = frs_vec_push(&reader->settled_sources,
                           take_item(outline, line, as_source, fact.key.source));
    return err ? err
               : frs_vec_push(&reader->settled_nexts,
                              take_item(outline, line, as_next, fact.key.next));
}

static int read_header(struct reader *reader, struct line *line)
{
    const char *version = take(line, "version", "");
    reader->outline->is_version_1 = strcmp(version, "1") == 0;
    if (strcmp(line->keyword, MAGIC) != 0 ||
        (!reader->outline->is_version_1 && strcmp(version, "2") != 0))
        return frs_fail(-EINVAL, "this is not a baseline of version 1 or 2");
    reader->process = frs_outline_intern(reader->outline, "");
    reader->outline->knows_settings = !take(line, "settings", NULL);
    reader->outline->hides_waits = take(line, "waits", NULL);
    reader->outline->has_wide_syncs = take(line, "syncs", NULL);
    reader->outline->is_emulated = take(line, "device", NULL);
    reader->has_begun = true;
    return 0;
}

static void read_process(struct reader *reader, struct line *line)
{
    reader->process = frs_outline_intern(reader->outline, take(line, "", ""));
    reader->outline->joins_backward |= take(line, "backward", NULL) != NULL;
}

static int read_line(char *text, void *context)
{
    struct reader *reader = context;
    struct line line = split(text);
    int64_t item = find_word(item_words, FRS_ITEM_KINDS, line.keyword);
    int64_t fact = find_word(fact_words, FRS_FACT_KINDS, line.keyword);
    int64_t workload = find_word(workload_words, FRS_COUNT(workload_words), line.keyword);
    int64_t measure = find_word(measure_words, FRS_MEASURE_SAVED_KINDS, line.keyword);
    bool counts = !reader->has_ended && !reader->outline->is_version_1;
    bool has_room =
        !reader->has_ended && (reader->outline->items.count > 0 || item == FRS_ITEM_START);
    int err = 0;
    if (!reader->has_begun)
        err = read_header(reader, &line);
    else if (counts && strcmp(line.keyword, "process") == 0)
        read_process(reader, &line);
    else if (counts && has_room && workload >= 0)
        err = read_workload(reader->outline, &line, workload);
    else if (counts && reader->outline->workloads.count > 0 && measure >= 0)
        err = read_measure(reader->outline, &line, measure);
    else if (has_room && item >= 0)
        err = read_item(reader, &line, item);
    else if (has_room && fact >= 0)
        err = read_fact(reader, &line, fact);
    else if (has_room && strcmp(line.keyword, SETTLED) == 0)
        err = read_settled(reader, &line);
    else if (has_room && strcmp(line.keyword, "end") == 0)
        reader->has_ended = true;
    else
        line.is_bad = true;
    for (int i = 0; i < line.count; i++)
        line.is_bad |= line.keys[i] != NULL;
    return err || !line.is_bad ? err : frs_fail(-EINVAL, "this line does not belong in a baseline");
}

/* Replaces a name by the item that it stands for. */
static int resolve(const struct frs_outline *outline, const struct frs_map *items, uint64_t source,
                   uint32_t *object, const char *path)
{
    const char *name = frs_outline_string(outline, *object);
    *object = frs_map_get(items, source, FRS_NONE);
    if (*object == FRS_NONE)
        return frs_fail(-EINVAL, "%s: a fact names the step '%s', which is not in it", path, name);
    return 0;
}

static int resolve_sources(const struct reader *reader, const char *path)
{
    struct frs_outline *outline = reader->outline;
    struct frs_map nths = {0}, items = {0};
    int err = number_items(outline, 0, outline->items.count, &nths, &items);
    for (size_t i = 0; i < reader->sources.count && !err; i++) {
        struct frs_fact_key *key = &outline->facts.items[i].key;
        if (key->kind == FRS_FACT_AFTER)
            err = resolve(outline, &items, reader->sources.items[i], &key->object, path);
    }
    for (size_t i = 0; i < outline->settled.count && !err; i++) {
        struct frs_settled_key *key = &outline->settled.items[i].key;
        err = resolve(outline, &items, reader->settled_sources.items[i], &key->source, path);
        if (!err && key->next != FRS_NONE)
            err = resolve(outline, &items, reader->settled_nexts.items[i], &key->next, path);
    }
    frs_map_free(&nths);
    frs_map_free(&items);
    return err;
}

static int add_name(struct frs_outline *outline, struct frs_map *numbers, uint32_t item,
                    enum frs_measure_kind kind, uint32_t name)
{
    uint32_t top = frs_scope_of_item(outline, item)->top;
    int64_t workload = frs_map_get(numbers, top, (int64_t)outline->workloads.count);
    struct frs_workload fresh = {FRS_WORKLOAD_UNKNOWN, top, FRS_NONE, .is_main = true};
    if ((size_t)workload == outline->workloads.count &&
        (frs_vec_push(&outline->workloads, fresh) || frs_map_put(numbers, top, workload)))
        return -ENOMEM;
    return frs_vec_push(&outline->measures, (struct frs_measure){workload, kind, name, {1, 1, 1}});
}

/* Version 1 has no counts, but it does tell which kernels ran, and which of them in graphs. */
static int list_names(struct frs_outline *outline)
{
    struct frs_map numbers = {0};
    int err = 0;
    for (uint32_t item = 0; item < outline->items.count && !err; item++) {
        if (outline->items.items[item].kind == FRS_ITEM_KERNEL)
            err = add_name(outline, &numbers, item, FRS_MEASURE_EAGER,
                           outline->items.items[item].name);
    }
    frs_vec_each(fact, &outline->facts) {
        if (!err && fact->key.kind == FRS_FACT_CONTAINS)
            err =
                add_name(outline, &numbers, fact->key.item, FRS_MEASURE_GRAPHED, fact->key.object);
    }
    frs_map_free(&numbers);
    return err;
}

/* Frees the reader. `err` is that of its lines. */
static int finish_reading(struct reader *reader, const char *path, int err)
{
    struct frs_outline *outline = reader->outline;
    if (!err && !reader->has_ended)
        err = frs_fail(-EINVAL, "%s is cut off: it has no 'end' line", path);
    if (!err)
        err = resolve_sources(reader, path);
    if (!err)
        frs_outline_link_scopes(outline);
    if (!err && outline->is_version_1)
        err = list_names(outline);
    frs_vec_free(&reader->sources);
    frs_vec_free(&reader->settled_sources);
    frs_vec_free(&reader->settled_nexts);
    return err ? err : frs_outline_index(outline);
}

int frs_outline_read(const char *path, struct frs_outline *outline)
{
    struct reader reader = {.outline = outline};
    return finish_reading(&reader, path, frs_read_lines(path, read_line, &reader));
}

/* By way of its text, since reading that numbers everything anew. */
int frs_outline_extract(const struct frs_outline *from, size_t first, size_t end,
                        struct frs_outline *outline)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return frs_fail_memory();
    frs_baseline_begin(from, out);
    int err = frs_baseline_write_items(from, first, end, out);
    frs_baseline_end(out);
    err = (ferror(out) | fclose(out)) || !text ? frs_fail_memory() : err;
    struct reader reader = {.outline = outline};
    for (char *rest = text, *line; !err && (line = strsep(&rest, "\n"));)
        err = *line ? read_line(line, &reader) : 0;
    free(text);
    return finish_reading(&reader, "the baseline", err);
}

/* The first line that is no comment decides. */
static int judge_first_line(char *line, void *context)
{
    *(bool *)context = strncmp(line, MAGIC, strlen(MAGIC)) == 0;
    return -ECANCELED;
}

bool frs_is_baseline(const char *path)
{
    bool is_baseline = false;
    frs_read_lines(path, judge_first_line, &is_baseline);
    return is_baseline;
}
