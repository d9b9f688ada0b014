#include "schema/chunk/lanes.h"

#include "common/map.h"

int frs_lanes_reset(struct frs_lanes *lanes, const int64_t *lane_values, size_t stride,
                    size_t shapes, int64_t first_start_ns)
{
    struct frs_map numbers = {0};
    int err = 0;
    for (size_t shape = 0; !err && shape < shapes; shape++) {
        uint64_t value = (uint64_t)lane_values[shape * stride];
        int64_t number = frs_map_get(&numbers, value, (int64_t)numbers.count);
        lanes->of_shape[shape] = (uint16_t)number;
        lanes->lanes[number] = (struct frs_lane){first_start_ns, first_start_ns};
        err = frs_map_put(&numbers, value, number);
    }
    frs_map_free(&numbers);
    return err;
}
