/* Reading the options that a subcommand was given. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/output/text.h"
#include "tools/cli/command.h"

const char *frs_args_next(const struct frs_args *args, const char *name, size_t *position)
{
    while (*position < args->given_count) {
        const struct frs_given_option *given = &args->given[(*position)++];
        if (strcmp(given->option->name, name) == 0)
            return given->value ? given->value : "";
    }
    return NULL;
}

const char *frs_args_text(const struct frs_args *args, const char *name, const char *fallback)
{
    size_t position = 0;
    for (const char *value; (value = frs_args_next(args, name, &position));)
        fallback = value;
    return fallback;
}

bool frs_args_has(const struct frs_args *args, const char *name)
{
    return frs_args_text(args, name, NULL) != NULL;
}

int frs_args_int(const struct frs_args *args, const char *name, int64_t min, int64_t max,
                 int64_t *value)
{
    const char *text = frs_args_text(args, name, NULL);
    if (!text)
        return 0;
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    bool is_bad = errno || end == text || *end || number < min || number > max;
    if (is_bad && max == INT64_MAX)
        return frs_fail(-EINVAL, "--%s takes a whole number of %" PRId64 " or more, not '%s'", name,
                        min, text);
    if (is_bad)
        return frs_fail(-EINVAL,
                        "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", name,
                        min, max, text);
    *value = number;
    return 0;
}

int frs_args_real(const struct frs_args *args, const char *name, double min, double max,
                  double *value)
{
    const char *text = frs_args_text(args, name, NULL);
    if (!text)
        return 0;
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end || !(number >= min && number <= max))
        return frs_fail(-EINVAL, "--%s takes a number from %g to %g, not '%s'", name, min, max,
                        text);
    *value = number;
    return 0;
}

int frs_args_duration(const struct frs_args *args, const char *name, int64_t *ns)
{
    const char *text = frs_args_text(args, name, NULL);
    if (!text || frs_parse_duration(text, ns))
        return 0;
    return frs_fail(-EINVAL, "--%s takes a time such as 2.5 (seconds), 40ms, 7us or 90ns, not '%s'",
                    name, text);
}

int frs_args_choice(const struct frs_args *args, const char *name, const char *const *words,
                    int *index)
{
    const char *text = frs_args_text(args, name, NULL);
    if (!text)
        return 0;
    char list[256] = "";
    for (int i = 0; words[i]; i++) {
        if (strcmp(words[i], text) == 0) {
            *index = i;
            return 0;
        }
        size_t used = strlen(list);
        const char *separator = words[i + 1] ? ", " : " or ";
        snprintf(list + used, sizeof list - used, "%s%s", i ? separator : "", words[i]);
    }
    return frs_fail(-EINVAL, "--%s takes %s, not '%s'", name, list, text);
}

int frs_args_format(const struct frs_args *args, enum frs_format *format)
{
    static const char *const words[] = {
        [FRS_FORMAT_TABLE] = "table", [FRS_FORMAT_CSV] = "csv", [FRS_FORMAT_JSON] = "json", NULL};
    int index = FRS_FORMAT_TABLE;
    int err = frs_args_choice(args, "format", words, &index);
    *format = index;
    return err;
}
