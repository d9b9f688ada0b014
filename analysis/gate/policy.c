#include "analysis/gate/policy.h"

#include <string.h>

#include "analysis/gate/rules.h"
#include "common/duration.h"

static void free_filter(struct frs_policy_filter *filter)
{
    frs_vec_free(&filter->ranges.list);
    frs_vec_free(&filter->threads.list);
    frs_vec_free(&filter->sites.list);
    frs_vec_free(&filter->messages.list);
}

void frs_policy_free(struct frs_policy *policy)
{
    frs_vec_each(rule, &policy->rules)
        free_filter(&rule->only);
    frs_vec_each(waiver, &policy->waivers) {
        frs_vec_free(&waiver->rules.list);
        free_filter(&waiver->where);
    }
    free_filter(&policy->only);
    frs_vec_free(&policy->rules);
    frs_vec_free(&policy->waivers);
    frs_vec_free(&policy->budgets);
    frs_vec_free(&policy->sync_free_ranges.list);
    frs_dictionary_free(&policy->texts);
}

static size_t find_rule(const struct frs_policy *policy, const char *name)
{
    size_t index = 0;
    while (index < policy->rules.count && strcmp(policy->rules.items[index].name, name) != 0)
        index++;
    return index;
}

static int add_sql_rule(struct frs_policy *policy, const char *name)
{
    if (find_rule(policy, name) < policy->rules.count)
        return frs_fail(-EINVAL, "there already is a rule '%s'", name);
    struct frs_rule rule = {.commands = FRS_GATE_CHECK,
                            .counts_everywhere = true,
                            .severity = FRS_SEVERITY_ERROR,
                            .check = frs_check_queries};
    rule.name = frs_dictionary_keep(&policy->texts, name);
    return rule.name ? frs_vec_push(&policy->rules, rule) : -ENOMEM;
}

int frs_policy_section(struct frs_policy *policy, const char *title, struct frs_policy_section *out)
{
    if (strcmp(title, "all") == 0 || strcmp(title, "budget") == 0) {
        *out = (struct frs_policy_section){.kind = *title == 'a' ? FRS_SECTION_ALL
                                                                 : FRS_SECTION_BUDGET};
        return 0;
    }
    if (strcmp(title, "waive") == 0) {
        *out = (struct frs_policy_section){FRS_SECTION_WAIVER, policy->waivers.count};
        return frs_vec_push(&policy->waivers, (struct frs_waiver){0});
    }
    if (strncmp(title, "sql ", 4) == 0) {
        *out = (struct frs_policy_section){FRS_SECTION_RULE, policy->rules.count};
        return add_sql_rule(policy, title + 4 + strspn(title + 4, " "));
    }
    *out = (struct frs_policy_section){FRS_SECTION_RULE, find_rule(policy, title)};
    return out->index < policy->rules.count ? 0 : frs_fail(-EINVAL, "there is no rule '%s'", title);
}

/* `other_keys` names the rest of the section's keys, for the message. */
static int set_filter(struct frs_policy_filter *filter, const char *other_keys, const char *key,
                      const char *value)
{
    if (strcmp(key, "range") == 0)
        return frs_vec_push(&filter->ranges.list, value);
    if (strcmp(key, "thread") == 0)
        return frs_vec_push(&filter->threads.list, value);
    if (strcmp(key, "site") == 0)
        return frs_vec_push(&filter->sites.list, value);
    if (strcmp(key, "message") == 0)
        return frs_vec_push(&filter->messages.list, value);
    return frs_fail(-EINVAL,
                    "there is no key '%s' here; there are %srange, thread, site and message", key,
                    other_keys);
}

static int set_severity(struct frs_rule *rule, const char *word)
{
    int64_t severity = frs_word_number(
        &(struct frs_vocabulary){frs_severity_words, FRS_COUNT(frs_severity_words)}, word);
    if (severity == FRS_NULL)
        return frs_fail(-EINVAL, "a severity is off, note, warning or error, not '%s'", word);
    rule->severity = severity;
    return 0;
}

static int set_rule(struct frs_policy *policy, size_t index, const char *key, const char *value)
{
    struct frs_rule *rule = &policy->rules.items[index];
    if (strcmp(key, "severity") == 0)
        return set_severity(rule, value);
    if (strcmp(key, "forbid-in") == 0 && index == FRS_RULE_HOST_SYNC)
        return frs_vec_push(&policy->sync_free_ranges.list, value);
    if (strcmp(key, "fix") == 0)
        rule->fix = value;
    else if (strcmp(key, "query") == 0 && index >= FRS_BUILT_IN_RULES)
        rule->query = value;
    else
        return set_filter(&rule->only, "severity, fix, ", key, value);
    return 0;
}

static int set_waiver(struct frs_waiver *waiver, const char *key, const char *value)
{
    if (strcmp(key, "rule") == 0)
        return frs_vec_push(&waiver->rules.list, value);
    return strcmp(key, "reason") == 0 ? 0
                                      : set_filter(&waiver->where, "rule, reason, ", key, value);
}

static int add_budget(struct frs_policy *policy, const char *glob, const char *limit)
{
    struct frs_budget budget = {.limit_ns = FRS_NULL};
    char *end;
    budget.growth = strtod(limit, &end) / 100;
    bool is_share = end != limit && strcmp(end, "%") == 0 && budget.growth >= 0;
    if (!is_share && !frs_parse_duration(limit, &budget.limit_ns))
        return frs_fail(-EINVAL,
                        "a budget is a time such as 40ms, or a growth such as 10%%, "
                        "not '%s'",
                        limit);
    budget.glob = frs_dictionary_keep(&policy->texts, glob);
    return budget.glob ? frs_vec_push(&policy->budgets, budget) : -ENOMEM;
}

int frs_policy_set(struct frs_policy *policy, struct frs_policy_section section, const char *key,
                   const char *value)
{
    if (!*value)
        return frs_fail(-EINVAL, "'%s' needs a value", key);
    if (!(value = frs_dictionary_keep(&policy->texts, value)))
        return -ENOMEM;
    switch (section.kind) {
    case FRS_SECTION_RULE:
        return set_rule(policy, section.index, key, value);
    case FRS_SECTION_WAIVER:
        return set_waiver(&policy->waivers.items[section.index], key, value);
    case FRS_SECTION_BUDGET:
        return add_budget(policy, key, value);
    default:
        return set_filter(&policy->only, "", key, value);
    }
}

static int need_rules(const struct frs_policy *policy, const struct frs_globs *globs)
{
    frs_vec_each(glob, &globs->list) {
        bool is_known = false;
        frs_vec_each(rule, &policy->rules)
            is_known |= frs_glob_matches(*glob, rule->name);
        if (!is_known)
            return frs_fail(-EINVAL, "there is no rule '%s'", *glob);
    }
    return 0;
}

int frs_policy_select(struct frs_policy *policy, enum frs_gate_command command,
                      const struct frs_globs *globs)
{
    bool has_any = false;
    frs_vec_each(rule, &policy->rules) {
        if (rule == &policy->rules.items[FRS_RULE_UNUSED_POLICY])
            continue;
        if (!frs_globs_match(globs, rule->name))
            rule->severity = FRS_SEVERITY_OFF;
        else if (rule->severity == FRS_SEVERITY_OFF)
            rule->severity = FRS_SEVERITY_ERROR;
        frs_vec_each(glob, &globs->list)
            rule->is_asked_for |= strcmp(*glob, rule->name) == 0;
        has_any |= rule->severity != FRS_SEVERITY_OFF && (rule->commands & command);
    }
    int err = need_rules(policy, globs);
    if (err || has_any)
        return err;
    return frs_fail(-EINVAL, "'%s' is a rule of 'freshet %s', so nothing would be checked",
                    globs->list.items[0], command == FRS_GATE_CHECK ? "diff" : "check");
}

int frs_policy_validate(const struct frs_policy *policy)
{
    for (size_t i = FRS_BUILT_IN_RULES; i < policy->rules.count; i++) {
        if (!policy->rules.items[i].query)
            return frs_fail(-EINVAL, "the rule '%s' has no query", policy->rules.items[i].name);
    }
    frs_vec_each(waiver, &policy->waivers) {
        if (waiver->rules.list.count == 0)
            return frs_fail(-EINVAL, "a waiver names no rule; 'rule = *' stands for all of them");
        int err = need_rules(policy, &waiver->rules);
        if (err)
            return err;
    }
    return 0;
}
