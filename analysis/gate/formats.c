/* Writes findings: for a terminal, and as CSV, JSON, JUnit XML, Markdown and HTML. */
#include <inttypes.h>
#include <string.h>

#include "analysis/gate/findings.h"
#include "analysis/output/json.h"
#include "analysis/output/table.h"
#include "analysis/output/text.h"

/* People get this many findings of a rule; programs get all. */
enum {
    SHOWN_PER_RULE = 10,
    SHOWN_NOTES_PER_RULE = 3,
};

static const char *const verdict_words[] = {"pass", "fail", "cannot tell"};

struct id_list {
    char text[FRS_SHOWN_IDS * 24 + 32];
};

static struct id_list list_ids(const int64_t *ids, size_t count)
{
    struct id_list list = {""};
    for (size_t i = 0; i < FRS_MIN(count, FRS_SHOWN_IDS); i++)
        sprintf(strchr(list.text, '\0'), "%s%" PRId64, i ? ", " : "", ids[i]);
    return list;
}

static struct id_list call_ids(const struct frs_finding *finding)
{
    return list_ids(finding->call_ids.items, finding->call_ids.count);
}

static struct id_list op_ids(const struct frs_finding *finding)
{
    return list_ids(finding->op_ids, finding->op_id_count);
}

/* "1, 2, 5, 6, 7 and 3 more" */
static struct id_list ranks_of(const struct frs_finding *finding)
{
    struct id_list list = list_ids(finding->ranks.items, finding->ranks.count);
    if (finding->ranks.count > FRS_SHOWN_IDS)
        sprintf(strchr(list.text, '\0'), " and %zu more", finding->ranks.count - FRS_SHOWN_IDS);
    return list;
}

struct sentence {
    char text[4096];
};

/* The message as people get it. */
static struct sentence sentence_of(const struct frs_finding *finding)
{
    struct sentence sentence;
    snprintf(sentence.text, sizeof sentence.text, "%s%s%s%s", finding->phase ? "in " : "",
             finding->phase ? finding->phase : "", finding->phase ? ", " : "", finding->message);
    frs_drop_hashes(sentence.text);
    return sentence;
}

static const char *operator_of(const struct frs_finding *finding)
{
    const char *name = finding->operator_name;
    return name && strcmp(name, "several") == 0 ? "several operators" : name;
}

static const char *command_name(const struct frs_findings *findings)
{
    return findings->command == FRS_GATE_CHECK ? "freshet check" : "freshet diff";
}

/* Writes `text` safely between two constants, or nothing if it is NULL or empty. */
static void put(FILE *out, enum frs_text_style style, const char *before, const char *text,
                const char *after)
{
    if (!text || !*text)
        return;
    fputs(before, out);
    frs_text_write(out, style, text);
    fputs(after, out);
}

/* Starts as a compiler's message does, so that editors and CI logs link to the line. */
static void write_block(const struct frs_finding *finding, enum frs_text_style style, FILE *out)
{
    put(out, style, "", finding->site, ": ");
    fprintf(out, "%s ", frs_severity_words[finding->severity]);
    put(out, style, "[", finding->rule, "] ");
    frs_text_write(out, style, sentence_of(finding).text);
    if (finding->count > 1)
        fprintf(out, " (%" PRId64 " times)", finding->count);
    putc('\n', out);
    if (finding->rule_number != FRS_RULE_NEW_RANGE &&
        finding->rule_number != FRS_RULE_REMOVED_RANGE)
        put(out, style, "    range   ", finding->range, "\n");
    if (finding->severity == FRS_SEVERITY_NOTE)
        return;
    put(out, style, "    in      ", operator_of(finding), "\n");
    put(out, style, "    ranks   ", ranks_of(finding).text, "\n");
    put(out, style, "    thread  ", finding->thread, "\n");
    put(out, style, "    calls   id IN (", call_ids(finding).text, ")\n");
    put(out, style, "    ops     id IN (", op_ids(finding).text, ")\n");
    put(out, style, "    fix     ", finding->fix, "\n");
    if (finding->saved_ns != FRS_NULL)
        fprintf(out, "    saves   %s of the span, by simulation\n",
                frs_duration(finding->saved_ns).text);
}

static void write_access_counts(const struct frs_findings *findings, const char *before, FILE *out)
{
    struct frs_access_counts counts = findings->accesses;
    if (!counts.unknown && !counts.inferred)
        return;
    fprintf(out, "%srace: %zu of %zu ops have unknown accesses", before, counts.unknown,
            counts.exact + counts.inferred + counts.unknown);
    if (counts.inferred)
        fprintf(out, ", and %zu only inferred ones", counts.inferred);
    putc('\n', out);
}

static void write_summary(const struct frs_findings *findings, FILE *out)
{
    fprintf(out, "%s: %s", command_name(findings), verdict_words[frs_findings_verdict(findings)]);
    for (int severity = FRS_SEVERITY_ERROR; severity > FRS_SEVERITY_OFF; severity--) {
        size_t count = frs_findings_count(findings, severity);
        if (count)
            fprintf(out, ", %zu %s%s", count, frs_severity_words[severity], count > 1 ? "s" : "");
    }
    if (findings->waived)
        fprintf(out, ", %" PRId64 " waived", findings->waived);
    putc('\n', out);
}

static void write_row(const struct frs_finding *finding, FILE *out)
{
    const enum frs_text_style style = FRS_TEXT_MARKDOWN;
    fprintf(out, "| %s | ", frs_severity_words[finding->severity]);
    put(out, style, "", finding->rule, " | ");
    put(out, style, "", finding->site, "<br>");
    put(out, style, "", operator_of(finding), "<br>");
    put(out, style, "range ", finding->range, "<br>");
    put(out, style, "ranks ", ranks_of(finding).text, "<br>");
    put(out, style, "thread ", finding->thread, "");
    put(out, style, " | ", sentence_of(finding).text, "");
    put(out, style, "<br>Fix: ", finding->fix, "");
    put(out, style, "<br>Calls: ", call_ids(finding).text, "");
    fprintf(out, " | %" PRId64 " | %s |\n", finding->count, frs_duration(finding->saved_ns).text);
}

/* Kernels come and go by the dozen, and the table of changes has those that matter. */
static bool is_folded(const struct frs_finding *finding)
{
    return finding->is_effect || (finding->severity == FRS_SEVERITY_NOTE &&
                                  (finding->rule_number == FRS_RULE_ADDED_KERNEL ||
                                   finding->rule_number == FRS_RULE_REMOVED_KERNEL));
}

static int write_for_people(const struct frs_findings *findings, enum frs_text_style style,
                            FILE *out)
{
    bool is_markdown = style == FRS_TEXT_MARKDOWN;
    const struct frs_policy *policy = findings->policy;
    struct tally {
        size_t shown[FRS_SEVERITY_ERROR + 1], hidden;
    } *tallies = calloc(policy->rules.count, sizeof *tallies);
    if (!tallies)
        return frs_fail_memory();
    frs_vec_each(finding, &findings->list) {
        struct tally *tally = &tallies[finding->rule_number];
        size_t most =
            finding->severity == FRS_SEVERITY_NOTE ? SHOWN_NOTES_PER_RULE : SHOWN_PER_RULE;
        if (is_folded(finding) || tally->shown[finding->severity]++ >= most)
            tally->hidden++;
        else if (is_markdown)
            write_row(finding, out);
        else
            write_block(finding, style, out);
    }
    const char *lead = is_markdown ? "\nNot shown: " : "not shown: ";
    bool has_hidden = false;
    for (size_t rule = 0; rule < policy->rules.count; rule++) {
        if (tallies[rule].hidden) {
            fprintf(out, "%s%zu ", has_hidden ? ", " : lead, tallies[rule].hidden);
            frs_text_write(out, style, policy->rules.items[rule].name);
            has_hidden = true;
        }
    }
    fputs(has_hidden ? "; --format json lists all\n" : "", out);
    free(tallies);
    return 0;
}

static int write_table(const struct frs_findings *findings, FILE *out)
{
    int err = frs_contrasts_write(&findings->contrasts, FRS_TEXT_TERMINAL, out);
    if (!err)
        err = write_for_people(findings, FRS_TEXT_TERMINAL, out);
    write_access_counts(findings, "", out);
    write_summary(findings, out);
    return err;
}

static int write_markdown(const struct frs_findings *findings, FILE *out)
{
    fputs("### ", out);
    write_summary(findings, out);
    write_access_counts(findings, "\n", out);
    frs_vec_each(doubt, &findings->doubts)
        put(out, FRS_TEXT_MARKDOWN, "\n", *doubt, "\n");
    int err = frs_contrasts_write(&findings->contrasts, FRS_TEXT_MARKDOWN, out);
    bool has_rows = false;
    frs_vec_each(finding, &findings->list)
        has_rows |= !is_folded(finding);
    if (has_rows)
        fputs("\n| Severity | Rule | Where | Finding | Times | Simulated saving |\n"
              "|---|---|---|---|--:|--:|\n",
              out);
    return err ? err : write_for_people(findings, FRS_TEXT_MARKDOWN, out);
}

static int write_html(const struct frs_findings *findings, FILE *out)
{
    fputs("<h1>", out);
    write_summary(findings, out);
    fputs("</h1>\n", out);
    frs_vec_each(doubt, &findings->doubts)
        put(out, FRS_TEXT_XML, "<p class='caveat'>", *doubt, "</p>\n");
    int err = frs_contrasts_write(&findings->contrasts, FRS_TEXT_XML, out);
    fputs("<pre>", out);
    err = err ? err : write_for_people(findings, FRS_TEXT_XML, out);
    fputs("</pre>\n", out);
    return err;
}

static int write_csv(const struct frs_findings *findings, FILE *out)
{
    static const char *const columns[] = {"rule",     "severity", "count", "message",  "site",
                                          "range",    "thread",   "fix",   "call_ids", "op_ids",
                                          "saved_ns", "operator", "phase", "ranks"};
    struct frs_table_writer *writer;
    int err = frs_table_begin(out, FRS_FORMAT_CSV, columns, FRS_COUNT(columns), &writer);
    if (err)
        return err;
    frs_vec_each(finding, &findings->list) {
        frs_cell_text(writer, finding->rule);
        frs_cell_text(writer, frs_severity_words[finding->severity]);
        frs_cell_int(writer, finding->count);
        frs_cell_text(writer, finding->message);
        frs_cell_text(writer, finding->site);
        frs_cell_text(writer, finding->range);
        frs_cell_text(writer, finding->thread);
        frs_cell_text(writer, finding->fix);
        frs_cell_text(writer, call_ids(finding).text);
        frs_cell_text(writer, op_ids(finding).text);
        frs_cell_int(writer, finding->saved_ns);
        frs_cell_text(writer, finding->operator_name);
        frs_cell_text(writer, finding->phase);
        frs_cell_text(writer, ranks_of(finding).text);
    }
    return frs_table_end(writer);
}

static void write_json_ids(struct frs_json_writer *json, const char *key, const int64_t *ids,
                           size_t count)
{
    frs_json_begin_array(json, key, false);
    for (size_t i = 0; i < count; i++)
        frs_json_put_int(json, NULL, ids[i]);
    frs_json_end(json);
}

static void write_json(const struct frs_findings *findings, FILE *out)
{
    struct frs_json_writer json = {.out = out};
    frs_json_begin_object(&json, NULL, false);
    frs_json_put_text(&json, "verdict", verdict_words[frs_findings_verdict(findings)]);
    frs_json_put_int(&json, "waived", findings->waived);
    if (findings->accesses.was_run) {
        frs_json_begin_object(&json, "accesses", false);
        frs_json_put_int(&json, "exact", (int64_t)findings->accesses.exact);
        frs_json_put_int(&json, "inferred", (int64_t)findings->accesses.inferred);
        frs_json_put_int(&json, "unknown", (int64_t)findings->accesses.unknown);
        frs_json_end(&json);
    }
    frs_json_begin_array(&json, "doubts", false);
    frs_vec_each(doubt, &findings->doubts)
        frs_json_put_text(&json, NULL, *doubt);
    frs_json_end(&json);
    if (findings->command == FRS_GATE_DIFF)
        frs_contrasts_write_json(&findings->contrasts, &json);
    frs_json_begin_array(&json, "findings", true);
    frs_vec_each(finding, &findings->list) {
        frs_json_begin_object(&json, NULL, false);
        frs_json_put_text(&json, "rule", finding->rule);
        frs_json_put_text(&json, "severity", frs_severity_words[finding->severity]);
        frs_json_put_text(&json, "site", finding->site);
        frs_json_put_text(&json, "operator", finding->operator_name);
        frs_json_put_text(&json, "message", finding->message);
        frs_json_put_text(&json, "range", finding->range);
        frs_json_put_text(&json, "thread", finding->thread);
        frs_json_put_text(&json, "fix", finding->fix);
        frs_json_put_int(&json, "count", finding->count);
        write_json_ids(&json, "call_ids", finding->call_ids.items,
                       FRS_MIN(finding->call_ids.count, FRS_SHOWN_IDS));
        write_json_ids(&json, "op_ids", finding->op_ids, finding->op_id_count);
        frs_json_put_int(&json, "saved_ns", finding->saved_ns);
        frs_json_put_text(&json, "phase", finding->phase);
        write_json_ids(&json, "ranks", finding->ranks.items, finding->ranks.count);
        frs_json_end(&json);
    }
    frs_json_end(&json);
    frs_json_end(&json);
}

/* The rule's first finding, which is its worst; NULL if it has none. */
static const struct frs_finding *worst_of(const struct frs_findings *findings, size_t rule)
{
    frs_vec_each(finding, &findings->list) {
        if (finding->rule_number == rule)
            return finding;
    }
    return NULL;
}

static void write_test_case(const struct frs_findings *findings, size_t rule, FILE *out)
{
    const struct frs_finding *worst = worst_of(findings, rule);
    bool fails = worst && worst->severity == FRS_SEVERITY_ERROR;
    fprintf(out, "<testcase classname=\"%s\" ", command_name(findings));
    put(out, FRS_TEXT_XML, "name=\"", findings->policy->rules.items[rule].name, "\">");
    if (fails)
        put(out, FRS_TEXT_XML, "<failure message=\"", worst->message, "\">");
    else if (worst)
        fputs("<system-out>", out);
    frs_vec_each(finding, &findings->list) {
        if (finding->rule_number == rule)
            write_block(finding, FRS_TEXT_XML, out);
    }
    if (worst)
        fputs(fails ? "</failure>" : "</system-out>", out);
    fputs("</testcase>\n", out);
}

/* A test case for each rule that ran, so that a CI system can follow each over time. */
static void write_junit(const struct frs_findings *findings, FILE *out)
{
    size_t tests = findings->doubts.count;
    size_t failures = 0;
    for (size_t rule = 0; rule < findings->policy->rules.count; rule++) {
        const struct frs_finding *worst = worst_of(findings, rule);
        tests += frs_findings_want(findings, rule);
        failures += worst && worst->severity == FRS_SEVERITY_ERROR;
    }
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "<testsuite name=\"%s\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\">\n",
            command_name(findings), tests, failures, findings->doubts.count);
    frs_vec_each(doubt, &findings->doubts) {
        fprintf(out, "<testcase classname=\"%s\" name=\"trace\">", command_name(findings));
        put(out, FRS_TEXT_XML, "<error message=\"", *doubt, "\"/></testcase>\n");
    }
    for (size_t rule = 0; rule < findings->policy->rules.count; rule++) {
        if (frs_findings_want(findings, rule))
            write_test_case(findings, rule, out);
    }
    fputs("</testsuite>\n</testsuites>\n", out);
}

int frs_findings_write(const struct frs_findings *findings, enum frs_findings_format format,
                       FILE *out)
{
    int err = 0;
    switch (format) {
    case FRS_FINDINGS_CSV:
        return write_csv(findings, out);
    case FRS_FINDINGS_JSON:
        write_json(findings, out);
        break;
    case FRS_FINDINGS_JUNIT:
        write_junit(findings, out);
        break;
    case FRS_FINDINGS_MARKDOWN:
        err = write_markdown(findings, out);
        break;
    case FRS_FINDINGS_HTML:
        err = write_html(findings, out);
        break;
    case FRS_FINDINGS_TABLE:
        err = write_table(findings, out);
        break;
    }
    return !err && (fflush(out) || ferror(out)) ? frs_fail_errno("cannot write the findings") : err;
}
