#include "schema/import/kineto/collectives.h"

#include <string.h>

enum {
    MAX_GROUP_SIZE = 1 << 20
};

static int64_t element_bytes(const char *type)
{
    static const struct {
        const char *prefix;
        int bytes;
    } types[] = {
        {"Float8", 1}, {"Float4", 1},   {"Byte", 1},         {"Char", 1},           {"Bool", 1},
        {"Half", 2},   {"BFloat16", 2}, {"Short", 2},        {"UInt16", 2},         {"Float", 4},
        {"Int", 4},    {"UInt32", 4},   {"ComplexHalf", 4},  {"Long", 8},           {"UInt64", 8},
        {"Double", 8}, {"QInt8", 1},    {"ComplexFloat", 8}, {"ComplexDouble", 16}, {"QUInt8", 1},
    };
    for (size_t i = 0; type && i < FRS_COUNT(types); i++) {
        if (strncmp(type, types[i].prefix, strlen(types[i].prefix)) == 0)
            return types[i].bytes;
    }
    return 0;
}

static const char *arg_text(struct frs_kineto *kineto, const char *key)
{
    return frs_json_text(frs_json_get(kineto->args, key), &kineto->text, &kineto->recording->err);
}

/* "[0, 8, 16]". PyTorch cuts a long list short, "[0, 8, ..., 504]", so its stride is carried on. */
static void read_members(struct frs_kineto *kineto, const struct frs_op_row *row)
{
    static const char key[] = "Process Group Ranks";
    struct frs_recording *recording = kineto->recording;
    if (row->communicator == FRS_NULL || frs_map_find(&kineto->listed_groups, row->communicator))
        return;
    const char *at = arg_text(kineto, key);
    at =
        at ? at : frs_json_compact(frs_json_get(kineto->args, key), &kineto->text, &recording->err);
    int64_t rank = 0, stride = 1, size = FRS_MIN(row->group_size, MAX_GROUP_SIZE);
    for (int64_t index = 0; at && index < size && recording->group_ranks.count < MAX_GROUP_SIZE;
         index++) {
        at += strspn(at, "[, ");
        char *end;
        int64_t next = (int32_t)strtol(at, &end, 10);
        if (end == at && *at != '.')
            break;
        stride = end == at ? stride : next - rank;
        rank += stride;
        at = end;
        frs_recording_check(recording, frs_map_put(&recording->group_ranks,
                                                   frs_member_key(row->communicator, rank), index));
    }
    if (at)
        frs_recording_check(recording,
                            frs_map_put(&kineto->listed_groups, row->communicator, true));
}

void frs_kineto_read_collective(struct frs_kineto *kineto, struct frs_op_row *row)
{
    const struct frs_json_object *args = kineto->args;
    struct frs_json name = frs_json_get(args, "Collective name");
    if (!name.size)
        return;
    row->collective =
        frs_writer_text(kineto->recording->writer, arg_text(kineto, "Collective name"));
    row->communicator =
        frs_writer_text(kineto->recording->writer, arg_text(kineto, "Process Group Name"));
    row->group_size = frs_json_int(args, "Group size");
    read_members(kineto, row);
    /* A rank counts its sends and receives by itself, so their numbers say nothing to a peer. */
    if (frs_json_equals(name, "send"))
        row->peer = frs_cupti_id(frs_json_int(args, "Dst Rank"));
    else if (frs_json_equals(name, "recv"))
        row->peer = frs_cupti_id(frs_json_int(args, "Src Rank"));
    else
        row->sequence = frs_cupti_id(frs_json_int(args, "Seq"));
    int64_t size = element_bytes(arg_text(kineto, "dtype"));
    int64_t elements =
        FRS_MAX(frs_json_int(args, "In msg nelems"), frs_json_int(args, "Out msg nelems"));
    if (!size || elements < 0 || __builtin_mul_overflow(elements, size, &row->bytes))
        row->bytes = FRS_NULL;
}
