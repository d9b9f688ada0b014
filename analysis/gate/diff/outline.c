#include "analysis/gate/diff/outline.h"

#include <string.h>

#include "analysis/context/names.h"

void frs_outline_free(struct frs_outline *outline)
{
    frs_vec_free(&outline->scopes);
    frs_vec_free(&outline->items);
    frs_vec_free(&outline->facts);
    frs_vec_free(&outline->settled);
    frs_map_free(&outline->scope_numbers);
    frs_map_free(&outline->fact_numbers);
}

uint32_t frs_outline_intern(struct frs_outline *outline, const char *text)
{
    int64_t number = text ? frs_dictionary_add(outline->texts, text, strlen(text)) : FRS_NONE;
    if (number < 0)
        outline->err = frs_fail_memory();
    return number < 0 ? FRS_NONE : number;
}

const char *frs_outline_string(const struct frs_outline *outline, uint32_t text)
{
    return text == FRS_NONE ? "" : outline->texts->words.items[text].bytes;
}

const char *frs_outline_path(const struct frs_outline *outline, uint32_t scope)
{
    return frs_outline_string(outline, outline->scopes.items[scope].path);
}

uint32_t frs_outline_find_scope(const struct frs_outline *outline, uint32_t path)
{
    return frs_map_get(&outline->scope_numbers, path, FRS_NONE);
}

int frs_outline_add_scope(struct frs_outline *outline, const char *path, uint32_t *scope)
{
    uint32_t text = frs_outline_intern(outline, path);
    *scope = frs_outline_find_scope(outline, text);
    if (*scope != FRS_NONE || outline->err)
        return outline->err;
    *scope = outline->scopes.count;
    int err = frs_vec_push(&outline->scopes, (struct frs_scope){.path = text});
    return err ? err : frs_map_put(&outline->scope_numbers, text, *scope);
}

uint32_t frs_outline_parent(const struct frs_outline *outline, uint32_t scope)
{
    const char *path = frs_outline_path(outline, scope);
    for (size_t length = strlen(path); length-- > 0;) {
        if (length > 0 &&
            strncmp(path + length, FRS_PATH_SEPARATOR, strlen(FRS_PATH_SEPARATOR)) != 0)
            continue;
        int64_t text = frs_dictionary_find(outline->texts, path, length);
        if (text >= 0 && frs_outline_find_scope(outline, text) != FRS_NONE)
            return frs_outline_find_scope(outline, text);
    }
    return FRS_NONE;
}

uint64_t frs_fact_hash(struct frs_fact_key key)
{
    uint64_t hash = frs_hash_mix(1, (uint64_t)key.item << 32 | key.object);
    return frs_hash_mix(hash, (uint64_t)key.kind << 32 | key.number);
}

const struct frs_fact *frs_outline_fact(const struct frs_outline *outline, struct frs_fact_key key)
{
    int64_t number = frs_map_get(&outline->fact_numbers, frs_fact_hash(key), -1);
    return number < 0 ? NULL : &outline->facts.items[number];
}

int frs_count_positions(const struct frs_outline *outline, uint32_t item)
{
    const struct frs_item *owner = &outline->items.items[item];
    int count = 0;
    for (uint32_t i = owner->first_fact; i < owner->first_fact + owner->fact_count; i++) {
        const struct frs_fact *fact = &outline->facts.items[i];
        count +=
            fact->key.kind == FRS_FACT_AFTER && fact->reason == FRS_REASON_STREAM && fact->held > 1;
    }
    return count;
}

static int compare_facts(const void *left, const void *right, void *outline)
{
    const struct frs_fact_key *a = left, *b = right;
    if (a->item != b->item)
        return FRS_COMPARE(a->item, b->item);
    if (a->kind != b->kind)
        return FRS_COMPARE(a->kind, b->kind);
    if (a->object == b->object)
        return FRS_COMPARE(a->number, b->number);
    if (a->kind == FRS_FACT_AFTER)
        return FRS_COMPARE(a->object, b->object);
    return strcmp(frs_outline_string(outline, a->object), frs_outline_string(outline, b->object));
}

int frs_outline_index(struct frs_outline *outline)
{
    if (outline->facts.count > 1)
        qsort_r(outline->facts.items, outline->facts.count, sizeof *outline->facts.items,
                compare_facts, outline);
    frs_map_clear(&outline->fact_numbers);
    int err = outline->err;
    for (size_t i = 0; i < outline->facts.count && !err; i++) {
        struct frs_fact_key key = outline->facts.items[i].key;
        struct frs_item *item = &outline->items.items[key.item];
        if (item->fact_count++ == 0)
            item->first_fact = i;
        err = frs_map_put(&outline->fact_numbers, frs_fact_hash(key), (int64_t)i);
    }
    return err;
}
