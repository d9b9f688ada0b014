#include "analysis/advise/print.h"

#include <inttypes.h>

#include "analysis/output/json.h"
#include "analysis/output/text.h"

/* The arguments of `replay` for a fix: those of the part, and then the what-ifs. */
struct options {
    struct {
        const char *name, *value; /* the value may be NULL */
    } items[FRS_MOST_FIX_CHANGES + 4];
    size_t count;
};

static void add_option(struct options *options, const char *name, const char *value)
{
    options->items[options->count].name = name;
    options->items[options->count++].value = value;
}

static struct options options_of(struct frs_advice *advice, const struct frs_fix *fix)
{
    struct options options = {0};
    struct frs_part part = advice->analysis->part ? *advice->analysis->part : (struct frs_part){0};
    if (part.range)
        add_option(&options, "range", part.range);
    if (part.has_window && part.from_ns > -FRS_MAX_TIME_NS)
        add_option(&options, "from", frs_advice_text(advice, "%" PRId64 "ns", part.from_ns));
    if (part.has_window && part.to_ns < FRS_MAX_TIME_NS)
        add_option(&options, "until", frs_advice_text(advice, "%" PRId64 "ns", part.to_ns));
    if (part.process_id)
        add_option(&options, "process", frs_advice_text(advice, "%" PRId64, part.process_id));
    for (size_t i = 0; i < fix->change_count; i++) {
        const struct frs_change *change = &advice->changes.changes.items[fix->changes[i]];
        add_option(&options, frs_change_types[change->kind].option, change->value);
    }
    return options;
}

const char *frs_fix_options(struct frs_advice *advice, const struct frs_fix *fix)
{
    struct options options = options_of(advice, fix);
    const char *line = "";
    for (size_t i = 0; i < options.count; i++) {
        const char *value = options.items[i].value;
        line = frs_advice_text(advice, "%s%s--%s%s", line, i ? " " : "", options.items[i].name,
                               value ? " '" : "");
        for (const char *rest = value; rest;
             rest = strchr(rest, '\'') ? strchr(rest, '\'') + 1 : NULL)
            line = frs_advice_text(advice, "%s%.*s%s", line, (int)strcspn(rest, "'"), rest,
                                   strchr(rest, '\'') ? "'\\''" : "'");
    }
    return line;
}

/* What the figures are times of. */
static const char *subject_of(const struct frs_advice *advice)
{
    if (advice->reference.takes_mean)
        return "Some steps are much slower than the rest. On average a steady step";
    if (advice->reference.has_steps)
        return frs_schedule_summary(advice->analysis->schedule).outside_ops
                   ? "A steady step of the job's slowest rank"
                   : "A steady step";
    if (advice->analysis->schedule->list.is_cut)
        return "From its first op to its last, the steady work in that part";
    return advice->analysis->steps->loops.count
               ? "No one loop takes most of this run. Without set-up, it"
               : "This run has no loop. From its first op to its last, it";
}

const char *frs_combined_fixes(struct frs_advice *advice)
{
    const char *list = "";
    for (size_t i = 0; i < advice->combined_count; i++) {
        const char *joint = i + 1 < advice->combined_count ? ", " : " and ";
        list =
            frs_advice_text(advice, "%s%s%zu", list, i ? joint : "", advice->combined_fixes[i] + 1);
    }
    return list;
}

static void print_line(FILE *out, const char *lead, const char *text)
{
    fputs(lead, out);
    frs_text_write(out, FRS_TEXT_TERMINAL, text);
    fputc('\n', out);
}

static void print_gain(struct frs_advice *advice, const struct frs_fix *fix, FILE *out)
{
    double plain_ns = (double)advice->reference.plain.step_ns;
    if (advice->has_times)
        fprintf(out, "   %-7s %s (%s to %s), %.0f%% less\n",
                advice->reference.has_steps ? "step" : "time", frs_duration(fix->step_ns).text,
                frs_duration(fix->low_ns).text, frs_duration(fix->high_ns).text,
                100 * (1 - (double)fix->step_ns / plain_ns));
}

static void print_table(struct frs_advice *advice, FILE *out)
{
    const struct frs_reference *reference = &advice->reference;
    if (advice->caveat)
        print_line(out, "", advice->caveat);
    if (advice->has_times)
        fprintf(out, "%s takes %s. Gains of less than %s are within the noise between runs.\n",
                subject_of(advice), frs_duration(reference->recorded.step_ns).text,
                frs_duration(advice->noise_ns).text);
    if (!advice->fixes.count)
        fprintf(out, "\nNone of the fixes that Freshet knows %s.\n",
                advice->has_times ? "gains more" : "applies");
    frs_vec_each(fix, &advice->fixes) {
        fprintf(out, "\n%td. %s: ", fix - advice->fixes.items + 1,
                frs_word(&frs_fix_kinds, fix->kind));
        print_line(out, "", fix->where);
        print_gain(advice, fix, out);
        print_line(out, "   change  ", fix->action);
        if (fix->is_unchecked)
            print_line(out, "   check   ", FRS_UNCHECKED_FIX);
        print_line(out, "   replay  ", frs_fix_options(advice, fix));
    }
    if (!advice->combined.change_count)
        return;
    print_line(out, "\nTogether: ", frs_combined_fixes(advice));
    print_gain(advice, &advice->combined, out);
    print_line(out, "   replay  ", frs_fix_options(advice, &advice->combined));
}

static void put_prediction(struct frs_advice *advice, const struct frs_fix *fix,
                           struct frs_json_writer *json)
{
    frs_json_put_int(json, "step_ns", fix->step_ns);
    frs_json_put_int(json, "low_ns", fix->low_ns);
    frs_json_put_int(json, "high_ns", fix->high_ns);
    frs_json_put_key(json, "unchecked");
    fputs(fix->is_unchecked ? "true" : "false", json->out);
    frs_json_begin_array(json, "what_if", false);
    struct options options = options_of(advice, fix);
    for (size_t i = 0; i < options.count; i++) {
        frs_json_put_text(json, NULL, frs_advice_text(advice, "--%s", options.items[i].name));
        if (options.items[i].value)
            frs_json_put_text(json, NULL, options.items[i].value);
    }
    frs_json_end(json);
}

static void print_json(struct frs_advice *advice, FILE *out)
{
    const struct frs_reference *reference = &advice->reference;
    struct frs_json_writer json = {.out = out};
    frs_json_begin_object(&json, NULL, true);
    frs_json_put_text(&json, "caveat", advice->caveat);
    frs_json_put_text(&json, "measure",
                      reference->takes_mean  ? "mean step"
                      : reference->has_steps ? "step"
                                             : "steady span");
    frs_json_put_int(&json, "step_ns", advice->has_times ? reference->recorded.step_ns : FRS_NULL);
    frs_json_put_int(&json, "simulated_step_ns",
                     advice->has_times ? reference->plain.step_ns : FRS_NULL);
    frs_json_put_int(&json, "noise_ns", advice->has_times ? advice->noise_ns : FRS_NULL);
    frs_json_begin_array(&json, "fixes", true);
    frs_vec_each(fix, &advice->fixes) {
        frs_json_begin_object(&json, NULL, false);
        frs_json_put_text(&json, "fix", frs_word(&frs_fix_kinds, fix->kind));
        frs_json_put_text(&json, "where", fix->where);
        frs_json_put_text(&json, "change", fix->action);
        put_prediction(advice, fix, &json);
        frs_json_end(&json);
    }
    frs_json_end(&json);
    if (advice->combined.change_count) {
        frs_json_begin_object(&json, "combined", false);
        frs_json_begin_array(&json, "fixes", false);
        for (size_t i = 0; i < advice->combined_count; i++)
            frs_json_put_int(&json, NULL, (int64_t)advice->combined_fixes[i]);
        frs_json_end(&json);
        put_prediction(advice, &advice->combined, &json);
        frs_json_end(&json);
    } else {
        frs_json_put_text(&json, "combined", NULL);
    }
    frs_json_end(&json);
}

static int print_csv(struct frs_advice *advice, FILE *out)
{
    static const char *const names[] = {"fix",    "where",   "change",    "step_ns",
                                        "low_ns", "high_ns", "unchecked", "what_if"};
    struct frs_table_writer *writer;
    int err = frs_table_begin(out, FRS_FORMAT_CSV, names, FRS_COUNT(names), &writer);
    if (err)
        return err;
    frs_vec_each(fix, &advice->fixes) {
        frs_cell_text(writer, frs_word(&frs_fix_kinds, fix->kind));
        frs_cell_text(writer, fix->where);
        frs_cell_text(writer, fix->action);
        frs_cell_int(writer, fix->step_ns);
        frs_cell_int(writer, fix->low_ns);
        frs_cell_int(writer, fix->high_ns);
        frs_cell_int(writer, fix->is_unchecked);
        /* A cell that began with a dash would need a guard against spreadsheets. */
        frs_cell_text(writer, frs_advice_text(advice, "freshet replay --device sim %s",
                                              frs_fix_options(advice, fix)));
    }
    return frs_table_end(writer);
}

int frs_advice_print(struct frs_advice *advice, enum frs_format format, FILE *out)
{
    int err = format == FRS_FORMAT_CSV ? print_csv(advice, out) : 0;
    if (format == FRS_FORMAT_TABLE)
        print_table(advice, out);
    else if (format == FRS_FORMAT_JSON)
        print_json(advice, out);
    return err ? err : advice->err;
}
