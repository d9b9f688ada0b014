#include "tools/cli/policy.h"

#include <string.h>

static int set_one(struct frs_policy *policy, const char *title, const char *key, const char *value)
{
    struct frs_policy_section section;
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

/* As strsep(), but a comma that no key follows is part of the value, as in "test_mm[2,3]". */
static char *next_filter(char **text)
{
    char *filter = *text;
    char *comma = strchr(filter, ',');
    while (comma && comma[1 + strspn(comma + 1, "abcdefghijklmnopqrstuvwxyz")] != '=')
        comma = strchr(comma + 1, ',');
    *text = comma ? comma + 1 : NULL;
    if (comma)
        *comma = '\0';
    return filter;
}

static int add_waiver(struct frs_policy *policy, char *text)
{
    struct frs_policy_section section;
    int err = frs_policy_section(policy, "waive", &section);
    if (!err)
        err = frs_policy_set(policy, section, "rule", strsep(&text, ","));
    while (!err && text) {
        char *key = next_filter(&text);
        const char *value;
        err = split(strchr(key, '='), &value);
        if (!err)
            err = frs_policy_set(policy, section, key, value);
    }
    return err;
}

static int add_query(struct frs_policy *policy, const char *name, const char *query)
{
    char *title;
    if (asprintf(&title, "sql %s", name) < 0)
        return frs_fail_memory();
    int err = set_one(policy, title, "query", query);
    free(title);
    return err;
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

static int select_rules(const struct frs_args *args, enum frs_gate_command command,
                        struct frs_policy *policy)
{
    struct frs_globs globs = {0};
    size_t position = 0;
    int err = 0;
    for (const char *glob; !err && (glob = frs_args_next(args, "rule", &position));)
        err = frs_vec_push(&globs.list, glob);
    if (!err && globs.list.count > 0)
        err = frs_policy_select(policy, command, &globs);
    frs_vec_free(&globs.list);
    return err;
}

int frs_policy_from_args(const struct frs_args *args, enum frs_gate_command command,
                         struct frs_policy *policy)
{
    static const char *const options[] = {"sql",    "severity", "range",     "thread",
                                          "budget", "waive",    "no-sync-in"};
    size_t position = 0;
    int err = frs_policy_init(policy);
    for (const char *path; !err && (path = frs_args_next(args, "config", &position));)
        err = frs_policy_read(policy, path);
    size_t shared_budgets = policy->budgets.count;
    for (size_t i = 0; i < FRS_COUNT(options) && !err; i++)
        err = apply_options(args, options[i], policy);
    for (size_t i = shared_budgets; i < policy->budgets.count && !err; i++) {
        if (command == FRS_GATE_CHECK && policy->budgets.items[i].limit_ns == FRS_NULL)
            err = frs_fail(-EINVAL,
                           "the budget for '%s' is a percentage, which needs a base: give it to "
                           "'freshet diff', or give a time such as 40ms",
                           policy->budgets.items[i].glob);
    }
    if (!err)
        err = select_rules(args, command, policy);
    return err ? err : frs_policy_validate(policy);
}
