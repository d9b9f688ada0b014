/* ptxas assembles each proxy, and says how many registers it takes. No GPU is needed. */
#include "replay/plan/ptx.h"

#include <stdlib.h>
#include <string.h>

#include "tests/support/test.h"

static const char *const architectures[] = {"sm_90", "sm_80", "sm_100", "sm_120"};

static int assembled_registers(int variant, int form, const char *architecture)
{
    frs_write_text("proxy.ptx", frs_test_keep(frs_proxy_ptx(variant, form)));
    struct frs_run run = RUN(FRS_PTXAS, "-v", "-arch", architecture, "proxy.ptx", "-o", "proxy.o");
    if (strstr(run.err, "is not defined for option"))
        frs_test_skip("this ptxas is older than the architecture");
    frs_assert_status(run, 0);
    frs_assert_contains(run.err, " 0 bytes stack frame, 0 bytes spill stores");
    frs_assert_contains(run.err, "Used ");
    return strtol(strstr(run.err, "Used ") + strlen("Used "), NULL, 10);
}

/* A warp's registers come 8 a thread at a time. */
static int allocated(int registers)
{
    return (registers + 7) / 8 * 8;
}

FRS_TEST_LOOP(ptxas_confirms_every_register_count, FRS_COUNT(architectures))
{
    if (!*FRS_PTXAS)
        frs_test_skip("no ptxas");
    ck_assert_int_le(assembled_registers(FRS_PROXY_THIN, 0, architectures[_i]), 16);
    int step = _i == 0 || frs_test_is_full() ? 1 : 15;
    for (int variant = FRS_PROXY_VARIANTS - 1; variant > FRS_PROXY_THIN; variant -= step) {
        int wanted = frs_proxy_registers(variant);
        /* Each variant takes its turn at another form, where the architecture has them. */
        int form = strcmp(architectures[_i], "sm_80") == 0 ? 0 : variant % FRS_PROXY_FORMS;
        int used = assembled_registers(variant, form, architectures[_i]);
        ck_assert_msg(used <= wanted && allocated(used) == allocated(wanted),
                      "the proxy for %d registers takes %d", wanted, used);
    }
}

FRS_TEST(a_kernel_gets_the_smallest_variant_that_holds_its_registers)
{
    static const int64_t cases[][2] = {{FRS_NULL, 24}, {0, 24},    {24, 24},   {25, 32},
                                       {168, 168},     {249, 255}, {255, 255}, {INT64_MAX, 255}};
    for (size_t i = 0; i < FRS_COUNT(cases); i++)
        ck_assert_int_eq(frs_proxy_registers(frs_proxy_variant(cases[i][0])), cases[i][1]);
    ck_assert_int_eq(frs_proxy_variant(255), FRS_PROXY_VARIANTS - 1);
}
