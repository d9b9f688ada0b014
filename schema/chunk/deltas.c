#include "schema/chunk/deltas.h"

#include "common/map.h"

int frs_deltas_reset(struct frs_deltas *deltas, const int64_t *track_values, size_t stride,
                     size_t shapes, int64_t first_start_ns)
{
    struct frs_map numbers = {0};
    int err = 0;
    for (size_t shape = 0; !err && shape < shapes; shape++) {
        uint64_t value = (uint64_t)track_values[shape * stride];
        int64_t number = frs_map_get(&numbers, value, (int64_t)numbers.count);
        deltas->of_shape[shape] = (uint16_t)number;
        deltas->states[number] = (struct frs_delta_state){first_start_ns, first_start_ns};
        err = frs_map_put(&numbers, value, number);
    }
    frs_map_free(&numbers);
    return err;
}
