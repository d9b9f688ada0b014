/* The policy as an INI file. A query runs on over the indented lines after it. */
#include <stdio.h>
#include <string.h>

#include "analysis/gate/lines.h"
#include "analysis/gate/policy.h"

enum {
    MAX_QUERY_BYTES = 64 << 10
};

struct reader {
    struct frs_policy *policy;
    struct frs_policy_section section;
    bool section_has_query;
    size_t query_indent;
    FRS_VEC(char) query; /* empty unless the last key was "query" */
};

static int extend_query(struct reader *reader, const char *text)
{
    size_t size = reader->query.count + strlen(text) + 1;
    if (size > MAX_QUERY_BYTES)
        return frs_fail(-E2BIG, "a query is limited to 64 KiB");
    int err = frs_vec_reserve(&reader->query, size + 1);
    if (err)
        return err;
    sprintf(reader->query.items + reader->query.count, "%s\n", text);
    reader->query.count = size;
    return frs_policy_set(reader->policy, reader->section, "query", reader->query.items);
}

static bool has_key(const char *text, const char *key)
{
    size_t length = strlen(key);
    return strncmp(text, key, length) == 0 && text[length + strspn(text + length, " \t")] == '=';
}

static int read_line(char *line, void *context)
{
    struct reader *reader = context;
    char *text = frs_trim(line);
    size_t indent = text - line;
    if (reader->query.count > 0 && indent > reader->query_indent)
        return extend_query(reader, frs_cut_comment(text, "#"));
    if (*text == ';')
        return 0;
    reader->query.count = 0;

    /* Prose may hold any mark, and SQL a semicolon. */
    bool is_prose = has_key(text, "reason") || has_key(text, "fix");
    text = is_prose ? text : frs_cut_comment(text, has_key(text, "query") ? "#" : "#;");
    char *last = text + strlen(text) - 1;
    if (*text == '[' && *last == ']') {
        *last = '\0';
        reader->section_has_query = false;
        return frs_policy_section(reader->policy, frs_trim(text + 1), &reader->section);
    }
    /* A budget's key is a name, which may hold '=' itself. */
    char *equals =
        reader->section.kind == FRS_SECTION_BUDGET ? strrchr(text, '=') : strchr(text, '=');
    if (!equals)
        return frs_fail(-EINVAL, "expected [section] or key = value");
    *equals = '\0';
    const char *key = frs_unquote(frs_trim(text));
    const char *value = frs_unquote(frs_trim(equals + 1));
    reader->query_indent = indent;
    if (strcmp(key, "query") != 0)
        return frs_policy_set(reader->policy, reader->section, key, value);
    if (reader->section_has_query)
        return frs_fail(-EINVAL, "a rule has one query; give the next a section of its own");
    reader->section_has_query = true;
    return extend_query(reader, value);
}

int frs_policy_read(struct frs_policy *policy, const char *path)
{
    struct reader reader = {.policy = policy, .section.kind = FRS_SECTION_ALL};
    int err = frs_read_lines(path, read_line, &reader);
    frs_vec_free(&reader.query);
    return err;
}
