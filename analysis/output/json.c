#include "analysis/output/json.h"

#include <inttypes.h>

#include "analysis/output/text.h"

void frs_json_put_key(struct frs_json_writer *json, const char *key)
{
    struct frs_json_level *level = &json->levels[json->depth];
    if (level->has_members)
        fputs_unlocked(level->has_lines || json->is_compact ? "," : ", ", json->out);
    if (level->has_lines)
        putc_unlocked('\n', json->out);
    level->has_members = true;
    level->ends_in_container = false;
    if (key) {
        frs_text_write(json->out, FRS_TEXT_JSON, key);
        fputs_unlocked(json->is_compact ? ":" : ": ", json->out);
    }
}

static void begin(struct frs_json_writer *json, const char *key, const char brackets[2],
                  bool has_lines)
{
    frs_json_put_key(json, key);
    putc_unlocked(brackets[0], json->out);
    json->levels[json->depth].ends_in_container = true;
    json->levels[++json->depth] =
        (struct frs_json_level){.closer = brackets[1], .has_lines = has_lines};
}

void frs_json_begin_object(struct frs_json_writer *json, const char *key, bool has_lines)
{
    begin(json, key, "{}", has_lines);
}

void frs_json_begin_array(struct frs_json_writer *json, const char *key, bool has_lines)
{
    begin(json, key, "[]", has_lines);
}

void frs_json_end(struct frs_json_writer *json)
{
    const struct frs_json_level *level = &json->levels[json->depth--];
    if (level->has_lines && level->ends_in_container)
        putc_unlocked('\n', json->out);
    putc_unlocked(level->closer, json->out);
    if (json->depth == 0)
        putc_unlocked('\n', json->out);
}

void frs_json_put_text(struct frs_json_writer *json, const char *key, const char *text)
{
    frs_json_put_key(json, key);
    frs_text_write(json->out, FRS_TEXT_JSON, text);
}

void frs_json_put_int(struct frs_json_writer *json, const char *key, int64_t value)
{
    frs_json_put_key(json, key);
    if (value == FRS_NULL)
        fputs_unlocked("null", json->out);
    else
        fprintf(json->out, "%" PRId64, value);
}
