"""One rank of a job in which rank 5 skips the third collective, and sleeps outside CUDA."""

import os
import signal

import driver

ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
stream = driver.new_stream()
for _ in range(2):
    driver.launch("gemm", stream)
    driver.launch(ALL_REDUCE, stream)
    assert driver.cuda.cuStreamSynchronize(stream) == 0
skips = os.environ["RANK"] == "5"
if not skips:
    driver.launch(ALL_REDUCE, stream, ns=120 * 10**9)
open(f"ready-{os.environ['RANK']}", "w").close()
if skips:
    signal.pause()
driver.cuda.cuStreamSynchronize(stream)
