#include "tests/predict/results.h"

struct json_object *result_of(struct frs_run run)
{
    /* Still reachable from here, so no leak. */
    static struct json_object *all;
    frs_assert_status(run, 0);
    struct json_object *result = json_tokener_parse(run.out);
    ck_assert_msg(result, "not JSON: %s", run.out);
    all = all ? all : json_object_new_array();
    json_object_array_add(all, result);
    return result;
}

double us_of(struct json_object *object, const char *key)
{
    struct json_object *member = json_object_object_get(object, key);
    ck_assert_msg(member, "no %s", key);
    return (double)json_object_get_int64(member) / 1000;
}

const char *text_of(struct json_object *object, const char *key)
{
    const char *text = json_object_get_string(json_object_object_get(object, key));
    return text ? text : "null";
}

struct json_object *fix_of(struct json_object *advice, const char *kind, size_t *rank)
{
    struct json_object *fixes = json_object_object_get(advice, "fixes");
    for (*rank = 1; *rank <= json_object_array_length(fixes); ++*rank)
        if (strcmp(text_of(json_object_array_get_idx(fixes, *rank - 1), "fix"), kind) == 0)
            return json_object_array_get_idx(fixes, *rank - 1);
    return NULL;
}
