#include "tools/findings.h"
#include "tools/output.h"

#include <string.h>

static int set_one(struct frs_policy *policy, const char *title, const char *key, const char *value)
{
    struct frs_section section;
    int err = frs_policy_section(policy, title, &section);
    return err ? err : frs_policy_set(policy, section, key, value);
}

/* Ends `text` at `equals`, and gives what follows it. */
static int split(char *equals, const char **value)
{
    if (!equals)
        return frs_fail(-EINVAL, "an '=' is missing");
    *equals = '\0';
    *value = equals + 1;
    return 0;
}

static int add_waiver(struct frs_policy *policy, char *text)
{
    struct frs_section section;
    int err = frs_policy_section(policy, "waive", &section);
    if (!err)
        err = frs_policy_set(policy, section, "rule", strsep(&text, ","));
    while (!err && text) {
        char *key = strsep(&text, ",");
        const char *value;
        err = split(strchr(key, '='), &value);
        if (!err)
            err = frs_policy_set(policy, section, key, value);
    }
    return err;
}

static int add_query(struct frs_policy *policy, const char *name, const char *query)
{
    struct frs_name title;
    snprintf(title.text, sizeof title.text, "sql %s", name);
    return set_one(policy, title.text, "query", query);
}

static int apply_option(struct frs_policy *policy, const char *name, char *text)
{
    if (strcmp(name, "range") == 0 || strcmp(name, "thread") == 0)
        return set_one(policy, "all", name, text);
    if (strcmp(name, "no-sync-in") == 0)
        return set_one(policy, "host-sync", "forbid-in", text);
    if (strcmp(name, "waive") == 0)
        return add_waiver(policy, text);
    bool is_budget = strcmp(name, "budget") == 0;
    const char *value;
    int err = split(is_budget ? strrchr(text, '=') : strchr(text, '='), &value);
    if (err || is_budget)
        return err ? err : set_one(policy, "budget", text, value);
    return strcmp(name, "sql") == 0 ? add_query(policy, text, value)
                                    : set_one(policy, text, name, value);
}

static int apply_options(const struct frs_args *args, const char *name, struct frs_policy *policy)
{
    size_t position = 0;
    int err = 0;
    for (const char *value; !err && (value = frs_args_next(args, name, &position));) {
        char *copy = strdup(value);
        err = copy ? apply_option(policy, name, copy) : frs_fail_memory();
        if (err)
            frs_error_prefix("--%s %s", name, value);
        free(copy);
    }
    return err;
}

static int select_rules(const struct frs_args *args, struct frs_policy *policy)
{
    struct frs_globs globs = {0};
    size_t position = 0;
    int err = 0;
    for (const char *glob; !err && (glob = frs_args_next(args, "rule", &position));)
        err = frs_vec_push(&globs.list, glob);
    if (!err && globs.list.count > 0)
        err = frs_policy_select(policy, &globs);
    frs_vec_free(&globs.list);
    return err;
}

static int read_format(const struct frs_args *args, int *format)
{
    static const char *const words[] = {
        [FRS_FINDINGS_TABLE] = "table",       [FRS_FINDINGS_CSV] = "csv",
        [FRS_FINDINGS_JSON] = "json",         [FRS_FINDINGS_JUNIT] = "junit",
        [FRS_FINDINGS_MARKDOWN] = "markdown", NULL};
    *format = FRS_FINDINGS_TABLE;
    return frs_args_choice(args, "format", words, format);
}

int frs_policy_from_args(const struct frs_args *args, struct frs_policy *policy)
{
    static const char *const options[] = {"sql",    "severity", "range",     "thread",
                                          "budget", "waive",    "no-sync-in"};
    int format;
    size_t position = 0;
    int err = frs_policy_init(policy);
    if (!err)
        err = read_format(args, &format);
    for (const char *path; !err && (path = frs_args_next(args, "config", &position));)
        err = frs_policy_read(policy, path);
    for (size_t i = 0; i < FRS_COUNT(options) && !err; i++)
        err = apply_options(args, options[i], policy);
    if (!err)
        err = select_rules(args, policy);
    return err ? err : frs_policy_validate(policy);
}

int frs_write_output(const struct frs_args *args, const char *option, frs_output_writer *write,
                     const void *context)
{
    const char *pattern = frs_args_text(args, option, NULL);
    if (!pattern)
        return 0;
    struct frs_outfile file;
    int err = frs_output_begin(args, pattern, &file);
    if (err)
        return err;
    FILE *out = fopen(file.draft, "we");
    err = out ? write(context, out) : frs_fail_errno("cannot write %s", file.path);
    if (out && (ferror(out) | fclose(out)) && !err)
        err = frs_fail_errno("cannot write %s", file.path);
    return frs_outfile_end(&file, err);
}

static int write_junit(const void *findings, FILE *out)
{
    return frs_findings_write(findings, FRS_FINDINGS_JUNIT, out);
}

static int write_markdown(const void *findings, FILE *out)
{
    return frs_findings_write(findings, FRS_FINDINGS_MARKDOWN, out);
}

int frs_conclude(const struct frs_args *args, struct frs_findings *findings)
{
    static const enum frs_exit statuses[] = {
        [FRS_VERDICT_PASS] = FRS_EXIT_OK,
        [FRS_VERDICT_FAIL] = FRS_EXIT_FINDING,
        [FRS_VERDICT_UNKNOWN] = FRS_EXIT_ERROR,
    };
    int format;
    int err = read_format(args, &format);
    if (!err)
        err = frs_findings_finish(findings);
    if (!err)
        err = frs_write_output(args, "junit", write_junit, findings);
    if (!err)
        err = frs_write_output(args, "markdown", write_markdown, findings);
    if (!err)
        err = frs_findings_write(findings, format, stdout);
    if (err)
        return err;
    frs_vec_each(doubt, &findings->doubts)
        frs_say("%s", *doubt);
    return statuses[frs_findings_verdict(findings)];
}
