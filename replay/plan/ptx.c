#include "replay/plan/ptx.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    FEWEST_REGISTERS = 24, /* the lowest cap that ptxas honours */
    MOST_REGISTERS = 255,
    REGISTER_INSTRUCTION = 8, /* a warp gets its registers 256 at a time */
    /* What ptxas needs besides the live values: an address, and the ABI's own. */
    RESERVED_REGISTERS = 6,
};

int frs_proxy_variant(int64_t registers)
{
    int64_t wanted = FRS_MIN(FRS_MAX(registers, FEWEST_REGISTERS), MOST_REGISTERS);
    return 1 + (wanted - FEWEST_REGISTERS + REGISTER_INSTRUCTION - 1) / REGISTER_INSTRUCTION;
}

int frs_proxy_registers(int variant)
{
    return FRS_MIN(FEWEST_REGISTERS + (variant - 1) * REGISTER_INSTRUCTION, MOST_REGISTERS);
}

struct frs_proxy_name frs_proxy_name(int variant)
{
    struct frs_proxy_name name = {"frs_proxy_thin"};
    if (variant != FRS_PROXY_THIN)
        snprintf(name.text, sizeof name.text, "frs_proxy_r%d", frs_proxy_registers(variant));
    return name;
}

static const char declarations[] = "    .reg .pred %p<2>;\n"
                                   "    .reg .b32 %r<256>;\n"
                                   "    .reg .b64 %rd<5>;\n";

static const char spin[] = "    mov.u64 %rd0, %globaltimer;\n"
                           "    mov.u32 %r0, %tid.x;\n"
                           "    setp.ne.u32 %p0, %r0, 0;\n"
                           "    @%p0 bra spun;\n"
                           "    ld.param.u64 %rd1, [spin_ns];\n"
                           "    ld.param.u64 %rd2, [most_turns];\n"
                           "turn:\n"
                           "    mov.u64 %rd3, %globaltimer;\n"
                           "    sub.u64 %rd3, %rd3, %rd0;\n"
                           "    sub.u64 %rd2, %rd2, 1;\n"
                           "    setp.lt.u64 %p0, %rd3, %rd1;\n"
                           "    setp.ne.u64 %p1, %rd2, 0;\n"
                           "    and.pred %p0, %p0, %p1;\n"
                           "    @%p0 bra turn;\n"
                           "spun:\n"
                           "    bar.sync 0;\n";

/*
 * .maxnreg is only a cap. A branch that is never taken reaches it, by keeping that many values
 * alive between volatile loads and stores.
 */
static void write_ballast(FILE *out, int registers)
{
    fputs("    ld.param.u64 %rd4, [ballast];\n"
          "    setp.eq.u64 %p0, %rd4, 0;\n"
          "    @%p0 bra done;\n",
          out);
    int live = registers - RESERVED_REGISTERS;
    for (int i = 1; i <= live; i++)
        fprintf(out, "    ld.volatile.global.u32 %%r%d, [%%rd4+%d];\n", i, 4 * i);
    for (int i = 1; i <= live; i++)
        fprintf(out, "    st.volatile.global.u32 [%%rd4+%d], %%r%d;\n", 4 * i, i);
    fputs("done:\n", out);
}

char *frs_proxy_ptx(int variant, int form)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    fprintf(
        out,
        ".version %s\n.target %s\n.address_size 64\n\n"
        ".visible .entry %s(.param .u64 spin_ns, .param .u64 most_turns, .param .u64 ballast)\n",
        form ? "7.8" : "7.0", form ? "sm_90" : "sm_60", frs_proxy_name(variant).text);
    if (variant != FRS_PROXY_THIN)
        fprintf(out, ".maxnreg %d\n", frs_proxy_registers(variant));
    fprintf(out, "{\n%s", declarations);
    /* In this order, or a whole chain would start at once, and fill the SMs with waiting blocks. */
    if (form & FRS_PROXY_WAITS)
        fputs("    griddepcontrol.wait;\n", out);
    if (form & FRS_PROXY_TRIGGERS)
        fputs("    griddepcontrol.launch_dependents;\n", out);
    fputs(spin, out);
    if (variant != FRS_PROXY_THIN)
        write_ballast(out, frs_proxy_registers(variant));
    fputs("    ret;\n}\n", out);
    if (fclose(out) == 0)
        return text;
    free(text);
    return NULL;
}
