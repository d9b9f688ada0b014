#include "schedule/communication/kernels.h"

#include <ctype.h>

#include "common/glob.h"
#include "schema/names.h"

/*
 * For a kernel's name without its template arguments and parameters, which may mention anything.
 * Case is ignored, and the first match wins.
 */
static const struct {
    const char *word; /* that every match has, and that is far quicker to seek */
    const char *pattern;
    bool communicates;
} patterns[] = {
    /* NCCL, RCCL, and the MSCCL algorithms in RCCL */
    {"ccl", "@(nccl|rccl|msccl)*", true},
    /* TorchInductor names a fused kernel after the operators near it, collectives included. */
    {"triton", "triton_*", false},
    /* NVSHMEM and rocSHMEM */
    {"shmem", "@(nvshmem|rocshmem)*", true},
    {"stream", "@(barrier|sync|alltoall|fcollect|rdxn|reduce|broadcast)*_on_stream_kernel*", true},
    /* DeepEP, but for the kernel that only counts the tokens for each expert */
    {"layout", "deep_ep::*get_dispatch_layout*", false},
    {"_ep", "@(deep_ep|hybrid_ep)::*", true},
    /* The all-reduce of vLLM, SGLang and AITER */
    {"reduce", "*cross_device_reduce*", true},
    {"reduce", "quickreduce::*", true},
    /* Transformer Engine */
    {"buffers", "?(k)userbuffers_*", true},
    /* PyTorch's symmetric memory, FlashInfer, TensorRT-LLM and others that say what they are */
    {"symmetric", "*symmetric_memory::*", true},
    {"all", "?(*[_:]|*shot)all?(_)@(reduce|gather|to?(_)all)*", true},
    {"scatter", "*reduce?(_)scatter*", true},
};

enum {
    NOT_CHOSEN = 2,
    MAX_MATCHED_BYTES = 256,
};

/* 1 or 0 by the first of the user's globs that chooses it; else NOT_CHOSEN, or -ENOMEM. */
static int ask_user(const char *name)
{
    const char *next = getenv(FRS_COMMUNICATION_VARIABLE);
    while (next && *(next += strspn(next, " \t\r\n"))) {
        bool communicates = *next != '!';
        next += !communicates;
        size_t length = strcspn(next, " \t\r\n");
        char *glob = strndup(next, length);
        bool is_chosen = false;
        int err =
            glob ? frs_glob_chooses_op(glob, name, FRS_OP_KERNEL, &is_chosen) : frs_fail_memory();
        free(glob);
        if (err || is_chosen)
            return err ? err : communicates;
        next += length;
    }
    return NOT_CHOSEN;
}

static bool has_any_word(const char *name)
{
    size_t i = 0;
    while (i < FRS_COUNT(patterns) && !strcasestr(name, patterns[i].word))
        i++;
    return i < FRS_COUNT(patterns);
}

static int ask_table(const char *name)
{
    /* A mangled name has the words too, and is slow to shorten. */
    if (strncmp(name, "_Z", 2) == 0 && !has_any_word(name))
        return 0;
    char *brief = frs_short_name(name);
    if (!brief)
        return frs_fail_memory();
    /* Matching takes time that grows faster than the name. */
    brief[strnlen(brief, MAX_MATCHED_BYTES)] = '\0';
    for (char *letter = brief; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    size_t i = 0;
    int result = FNM_NOMATCH;
    while (i < FRS_COUNT(patterns) &&
           (!strstr(brief, patterns[i].word) ||
            (result = fnmatch(patterns[i].pattern, brief, FNM_EXTMATCH)) == FNM_NOMATCH))
        i++;
    free(brief);
    if (result == FNM_NOMATCH)
        return 0;
    return result ? frs_fail_memory() : patterns[i].communicates;
}

int frs_op_communicates(struct frs_communication_names *names, const struct frs_trace *trace,
                        const struct frs_op_row *op)
{
    if (op->kind != FRS_OP_KERNEL || op->collective != FRS_NULL)
        return op->kind == FRS_OP_KERNEL;
    const char *name = frs_trace_text(trace, op->name);
    int answer = name ? (int)frs_map_get(&names->answers, op->name, -1) : 0;
    if (answer >= 0)
        return answer;
    answer = ask_user(name);
    answer = answer == NOT_CHOSEN ? ask_table(name) : answer;
    return answer < 0 || frs_map_put(&names->answers, op->name, answer) ? -ENOMEM : answer;
}
