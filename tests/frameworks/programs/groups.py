"""Two ranks use two groups, and then one sends to the other."""

import os

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
# With a device, new groups are split from the first.
dist.init_process_group("nccl", device_id=torch.device("cuda", rank))
other_group = dist.new_group()
small, large = torch.ones(4, device="cuda"), torch.ones(64, device="cuda")

for _ in range(3):
    dist.all_reduce(small, group=other_group)
    dist.all_gather_into_tensor(torch.empty(128, device="cuda"), large)
operation = dist.irecv if rank else dist.isend
for request in dist.batch_isend_irecv([dist.P2POp(operation, large, 1 - rank)]):
    request.wait()
torch.cuda.synchronize()
dist.destroy_process_group()
