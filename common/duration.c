#include "common/duration.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const units[] = {"ns", "us", "ms", "s"};

struct frs_duration_text frs_duration(int64_t ns)
{
    struct frs_duration_text result = {"-"};
    if (ns == FRS_NULL)
        return result;
    double value = (double)ns;
    size_t unit = 0;
    for (; fabs(value) >= 999.95 && unit + 1 < FRS_COUNT(units); unit++)
        value /= 1000;
    int decimals = fabs(value) < 9.995 ? 2 : 1;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit ? decimals : 0, value, units[unit]);
    return result;
}

bool frs_parse_duration(const char *text, int64_t *ns)
{
    char *unit;
    long double value = strtold(text, &unit);
    if (unit == text)
        return false;
    for (size_t i = 0; i < FRS_COUNT(units); i++, value *= 1000) {
        if (strcmp(*unit ? unit : "s", units[i]) == 0 && value >= 0 && value < 1e18L) {
            *ns = llroundl(value);
            return true;
        }
    }
    return false;
}
