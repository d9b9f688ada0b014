"""Five training loops with one flaw each: fixes.py NAME [--fixed].

The GPU checks record each both ways, and set the prediction from the first beside the second.
"""

import importlib.util
import sys
import time

if not importlib.util.find_spec("torch"):
    print("needs torch")
    sys.exit(77)

import torch

STEPS = 30


def trainer(width, layers, batch):
    model = torch.nn.Sequential(*(torch.nn.Linear(width, width) for _ in range(layers))).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    inputs = torch.randn(batch, width, device="cuda")

    def train(batch=inputs):
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
        return loss

    return train


def graph(fixed):
    train = trainer(64, 24, 32)
    if not fixed:
        return train
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        train()
    torch.cuda.current_stream().wait_stream(side)
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        train()
    return captured.replay


def sync(fixed):
    train = trainer(2048, 6, 1024)

    def step():
        loss = train()
        if not fixed:
            loss.item()

    return step


def pin(fixed):
    train = trainer(4096, 2, 4096)
    batch = torch.randn(4096, 4096, pin_memory=fixed)
    return lambda: train(batch.to("cuda", non_blocking=fixed))


def overlap(fixed):
    train = trainer(4096, 2, 4096)
    batch = torch.randn(4096, 4096, pin_memory=True)
    buffers = [torch.empty_like(batch, device="cuda") for _ in range(2)]
    freed = [torch.cuda.Event(), torch.cuda.Event()]
    compute = torch.cuda.current_stream()
    upload = torch.cuda.Stream() if fixed else compute

    def step():
        upload.wait_event(freed[0])
        with torch.cuda.stream(upload):
            buffers[0].copy_(batch, non_blocking=True)
        compute.wait_stream(upload)
        train(buffers[0])
        freed[0].record()
        buffers.reverse()
        freed.reverse()

    return step


def load(fixed):
    train = trainer(2048, 6, 1024)

    def step():
        with torch.cuda.nvtx.range("load"):
            if not fixed:
                time.sleep(0.005)
        train().item()

    return step


run_step = globals()[sys.argv[1]]("--fixed" in sys.argv)
for _ in range(STEPS):
    with torch.cuda.nvtx.range("step"):
        run_step()
torch.cuda.synchronize()
