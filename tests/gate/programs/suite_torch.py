"""The same for PyTorch: CHANGE=test_train adds an .item() to that test."""

import os

import torch


def train(logs):
    model = torch.nn.Linear(64, 64, device="cuda")
    for _ in range(3):
        loss = model(torch.ones(8, 64, device="cuda")).sum()
        if logs:
            loss.item()  # planted
        loss.backward()


def test_warm_up():
    train(False)


def test_train():
    train(os.environ.get("CHANGE") == "test_train")
