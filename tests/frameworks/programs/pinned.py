"""Pinned memory as Python reads it, and as its allocator reuses it."""

import time

import torch

SIZE = 4096

with torch.cuda.nvtx.range("reused"):
    for _ in range(3):
        host = torch.ones(SIZE).pin_memory()
        device = host.cuda(non_blocking=True)
        del host, device
        time.sleep(0.05)

for read in torch.Tensor.tolist, torch.Tensor.numpy:
    for waits in True, False:
        with torch.cuda.nvtx.range(f"{read.__name__} {waits}"):
            host = torch.ones(SIZE, device="cuda").to("cpu", non_blocking=True)
            if waits:
                torch.cuda.synchronize()
            read(host)  # reads
            torch.cuda.synchronize()

weight = torch.ones(SIZE, device="cuda", requires_grad=True)
optimizer, scaler = torch.optim.SGD([weight], 0.1), torch.amp.GradScaler()
with torch.cuda.nvtx.range("scaled"):
    for _ in range(6):
        scaler.scale(weight.sum()).backward()
        scaler.step(optimizer)
        scaler.update()
