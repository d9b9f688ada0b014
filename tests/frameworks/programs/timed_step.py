"""Answers each line of its input with the CPU nanoseconds of a small transformer's step."""

import sys
import time

import torch
from torch import nn

layer = nn.TransformerEncoderLayer(128, 4, 512, batch_first=True)
model = nn.TransformerEncoder(layer, 4).cuda()
optimizer = torch.optim.AdamW(model.parameters())
tokens = torch.ones(8, 32, 128, device="cuda")
side = torch.cuda.Stream()

for _ in sys.stdin:
    start = time.process_time_ns()
    with side:
        batch = torch.ones_like(tokens)
    torch.cuda.current_stream().wait_stream(side)
    batch.record_stream(torch.cuda.current_stream())
    model(batch).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
    torch.cuda.synchronize()
    print(time.process_time_ns() - start, flush=True)
