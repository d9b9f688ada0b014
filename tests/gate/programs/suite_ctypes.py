"""A suite to record. CHANGE names the test that gets a sync, or is "added" for one more test."""

import os
import threading

import driver
import pytest

CHANGE = os.environ.get("CHANGE")


@pytest.fixture(scope="session")
def stream():
    stream = driver.new_stream()
    driver.launch("warm_up", stream)
    assert driver.cuda.cuStreamSynchronize(stream) == 0
    yield stream
    assert driver.cuda.cuCtxSynchronize() == 0


def forward(stream, syncs):
    driver.attach()
    driver.launch("attention", stream)
    if syncs:
        assert driver.cuda.cuStreamSynchronize(stream) == 0  # planted
    driver.launch("sample", stream)


if CHANGE == "added":

    def test_added(stream):
        forward(stream, True)


@pytest.mark.parametrize("batch", [1, 2])
def test_decode(stream, batch):
    forward(stream, f"test_decode[{batch}]" == CHANGE)


def test_worker(stream):
    worker = threading.Thread(target=forward, args=(stream, CHANGE == "test_worker"))
    worker.start()
    worker.join()
