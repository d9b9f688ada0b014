#include "analysis/output/text.h"

#include <string.h>

#include "schema/names.h"
#include "tests/support/test.h"

#define assert_escaped(style, text, wanted) \
    ck_assert_str_eq(frs_test_keep(frs_text_escape(style, text)), wanted)

FRS_TEST(a_name_stays_text_in_every_style)
{
    assert_escaped(FRS_TEXT_TERMINAL, "a\x1b[0m\n\xc2\x9b\xc3\xa9", "a\\x1b[0m\\x0a\\x9b\xc3\xa9");
    assert_escaped(FRS_TEXT_TERMINAL, "\xc0\xaf\xed\xa0\x80\xe2\x82", "\ufffd\ufffd\ufffd\ufffd");
    assert_escaped(FRS_TEXT_CSV, "=1+1", "'=1+1");
    assert_escaped(FRS_TEXT_CSV, "@a,\"b\"\n", "\"'@a,\"\"b\"\"\n\"");
    assert_escaped(FRS_TEXT_CSV, "", "\"\"");
    assert_escaped(FRS_TEXT_JSON, "\"\\\n\x7f", "\"\\\"\\\\\\u000a\\u007f\"");
    assert_escaped(FRS_TEXT_JSON, NULL, "null");
    assert_escaped(FRS_TEXT_XML, "<a b='&'>\x01", "&#60;a b=&#39;&#38;&#39;&#62;\\x01");
    assert_escaped(FRS_TEXT_MARKDOWN, "[a](b)|<c>", "\\[a\\](b)\\|\\<c\\>");
}

FRS_TEST(durations_are_read_and_written_with_units)
{
    ck_assert_str_eq(frs_test_format("%s", frs_duration(999).text), "999 ns");
    ck_assert_str_eq(frs_test_format("%s", frs_duration(999990).text), "1.00 ms");
    ck_assert_str_eq(frs_test_format("%s", frs_duration(-12440).text), "-12.4 us");
    int64_t ns = 0;
    ck_assert(frs_parse_duration("2.5", &ns) && ns == 2500000000);
    ck_assert(frs_parse_duration("0.007ms", &ns) && ns == 7000);
    ck_assert(!frs_parse_duration("-1s", &ns) && !frs_parse_duration("nan", &ns));
    ck_assert(!frs_parse_duration("ms", &ns) && !frs_parse_duration("1h", &ns));
}

FRS_TEST(short_names_drop_types_and_keep_what_is_no_signature)
{
    static const char *const pairs[][2] = {
        {"_Z4stepIfEvPT_i", "step"},
        {"void at::native::(anonymous namespace)::fill<4, a<b> >(int, char*)", "at::native::fill"},
        {"std::enable_if<!(false), void>::type internal::gemvx::kernel<int>(P)",
         "internal::gemvx::kernel"},
        {"Memcpy HtoD (Pinned -> Device)", "Memcpy HtoD (Pinned -> Device)"},
        {"ampere_sgemm_128x64_nn", "ampere_sgemm_128x64_nn"},
        {"<unnamed>", "<unnamed>"},
        {"void at::native::<unnamed>::fill<4>(int)", "at::native::fill"},
        {"<unnamed>::fused(float*)", "fused"},
        {"_Znot mangled", "_Znot mangled"},
    };
    for (size_t i = 0; i < FRS_COUNT(pairs); i++)
        ck_assert_str_eq(frs_test_keep(frs_short_name(pairs[i][0])), pairs[i][1]);
}

FRS_TEST(names_past_the_demanglers_own_limit_are_demangled)
{
    const char *name = "_Z1f";
    for (int i = 0; i < 500; i++)
        name = frs_test_format("%s4T%03d", name, i);
    frs_assert_contains(frs_test_keep(frs_demangle(name)), "T498, T499)");
}
