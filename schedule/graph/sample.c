#include "schedule/graph/sample.h"

#include "common/map.h"
#include "common/sort.h"

void frs_sample_add(struct frs_sample *sample, int64_t value)
{
    /* Chosen by a hash, since a fixed stride can fall in step with a program's loop. */
    if (frs_hash_mix(0, ++sample->seen) & ((UINT64_C(1) << sample->halvings) - 1))
        return;
    sample->values[sample->count++] = value;
    if (sample->count < FRS_COUNT(sample->values))
        return;
    sample->count /= 2;
    sample->halvings++;
    for (size_t i = 0; i < sample->count; i++)
        sample->values[i] = sample->values[2 * i + (frs_hash_mix(0, i) & 1)];
}

int64_t frs_sample_quantile(struct frs_sample *sample, double share, int64_t fallback)
{
    return sample->count ? frs_quantile(sample->values, sample->count, share) : fallback;
}

int64_t frs_sample_mean(const struct frs_sample *sample, int64_t limit, int64_t fallback)
{
    double sum = 0;
    size_t count = 0;
    for (size_t i = 0; i < sample->count; i++) {
        if (sample->values[i] <= limit) {
            sum += (double)sample->values[i];
            count++;
        }
    }
    return count ? (int64_t)(sum / (double)count) : fallback;
}
