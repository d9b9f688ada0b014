#include "tests/predict/job.h"

void write_job(struct job job)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    for (int64_t rank = 0; rank < job.ranks; rank++) {
        int64_t stream = rank + 1;
        frs_sketch_stream(s, stream)->process_id = frs_sketch_stream(s, stream)->device_id = stream;
        for (int64_t step = rank ? 0 : job.unseen_steps; step < job.steps; step++) {
            bool is_slow = job.takes_turns ? step % job.ranks == rank : job.slow_ranks >> rank & 1;
            bool is_calm = step < job.calm_steps;
            int64_t step_us = !is_calm && (job.slow_ranks || job.takes_turns) ? 2000 : 1100;
            int64_t us = step * step_us - (is_calm ? 0 : job.calm_steps * (step_us - 1100));
            int64_t done_us = us + (is_slow && !is_calm ? 1900 : 1000);
            frs_sketch_named(s, "compute", stream, us, us + 5, done_us);
            frs_sketch_named(s, "ncclAllReduce", stream, us + 2, done_us, us + step_us - 5)
                ->sequence = step;
            frs_sketch_call(s, FRS_ACTION_STREAM_SYNC, stream, us + 4, us + step_us - 4);
        }
    }
    frs_sketch_write(s);
}
