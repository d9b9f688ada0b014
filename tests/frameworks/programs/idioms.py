"""Ways to use streams, each written right and then wrong, in a range that says which.

With `sanitizer`, runs them under PyTorch's own sanitizer and prints what that says of each.
It needs two devices.
"""

import json
import sys
import tempfile
import threading
import time

import torch
import torch.cuda.comm
import torch.distributed as dist
from torch import nn

ALONE, ON_TWO_RANKS = [], []
N = 4096


def idiom(function):
    ALONE.append(function)


def distributed(function):
    ON_TWO_RANKS.append(function)


def ones(*shape):
    return torch.ones(shape or N, device="cuda")  # allocates x


def pinned():
    return torch.ones(N).pin_memory()


def main_stream():
    return torch.cuda.current_stream()


def forked():
    """A new stream, which follows all that the current one has done."""
    stream = torch.cuda.Stream()
    stream.wait_stream(main_stream())
    return stream


@idiom
def side_stream_reads_a_result(right):
    x = ones()
    side = forked() if right else torch.cuda.Stream()
    with side:
        y = x * 2
    main_stream().wait_stream(side)
    return x, y


@idiom
def result_comes_back_from_a_side_stream(right):
    x, side = ones(), torch.cuda.Stream()
    side.wait_stream(main_stream())
    with side:
        x.add_(1)  # writes x
    if right:
        main_stream().wait_stream(side)
    return x.sum()  # reads x


@idiom
def input_is_overwritten_while_it_is_read(right):
    x = ones()
    with (side := forked()):
        y = x.sin()
    if right:
        main_stream().wait_stream(side)
    return x.zero_(), y


@idiom
def event_is_recorded_too_early(right):
    x, event = ones(), torch.cuda.Event()
    with forked():
        if not right:
            event.record()
        x.mul_(2)
        if right:
            event.record()
    event.wait()
    return x + 1


@idiom
def order_passes_through_a_third_stream(right):
    x = ones()
    first, second = forked(), forked()
    with first:
        x.mul_(2)
    if right:
        second.wait_stream(first)
    main_stream().wait_stream(second)
    return x + 1


def prefetch(waits, records):
    side, total = torch.cuda.Stream(), ones()

    def fetch():
        with side:
            return pinned().to("cuda", non_blocking=True)

    coming = fetch()
    for _ in range(6):
        if waits:
            main_stream().wait_stream(side)
        batch = coming
        if records:
            batch.record_stream(main_stream())
        time.sleep(0.002)
        coming = fetch()
        total.add_(batch)
        del batch


@idiom
def prefetcher_waits(right):
    prefetch(waits=right, records=True)


@idiom
def prefetcher_calls_record_stream(right):
    prefetch(waits=True, records=right)


@idiom
def prefetcher_records_both_tensors(right):
    side, total = torch.cuda.Stream(), ones()
    for _ in range(4):
        with side:
            inputs, labels = ones(), ones()
        main_stream().wait_stream(side)
        inputs.record_stream(main_stream())
        if right:
            labels.record_stream(main_stream())
        total.add_(labels).add_(inputs)
        del inputs, labels
        time.sleep(0.005)


@idiom
def tensor_is_freed_early(right):
    x = ones()
    with (side := forked()):
        y = x * 2  # uses the freed tensor
    if right:
        x.record_stream(side)
    del x
    return y, torch.zeros(N, device="cuda")


@idiom
def tensor_is_freed_after_a_wait(right):
    x = ones()
    with (side := forked()):
        y = x * 2
    if right:
        main_stream().wait_stream(side)
    del x
    return y, torch.zeros(N, device="cuda")


@idiom
def fresh_block_is_filled_on_a_side_stream(right):
    total = ones().sum()
    target = torch.empty(N, device="cuda")
    with forked() if right else torch.cuda.Stream():
        target.fill_(1)
    return total, target


@idiom
def double_buffer(right):
    buffers, total, source = [ones(), ones()], ones(), pinned()
    side, used = forked(), [torch.cuda.Event(), torch.cuda.Event()]
    for step in range(6):
        with side:
            if right and step >= 2:
                used[step % 2].wait()
            buffers[step % 2].copy_(source, non_blocking=True)
        main_stream().wait_stream(side)
        total.add_(buffers[step % 2])
        used[step % 2].record()
    return buffers


@idiom
def activation_is_offloaded(right):
    host, activation = pinned(), ones().relu()
    with (side := forked()):
        host.copy_(activation, non_blocking=True)
    if right:
        activation.record_stream(side)
    del activation
    return host, ones().relu()


@idiom
def offloaded_tensor_is_loaded_again(right):
    host, x = pinned(), ones()
    with (out := forked()):
        host.copy_(x, non_blocking=True)
    with (back := forked()):
        if right:
            back.wait_stream(out)
        return x, host.to("cuda", non_blocking=True)


@idiom
def host_reads_a_download(right):
    host = ones().to("cpu", non_blocking=True)
    if right:
        main_stream().synchronize()
    return host.view(2, -1).sum()


@idiom
def host_refills_a_pinned_buffer(right):
    staging, uploaded, kept = pinned(), torch.cuda.Event(), []
    for step in range(3):
        if right and step:
            uploaded.synchronize()
        staging.fill_(step)
        kept.append(staging.to("cuda", non_blocking=True))
        uploaded.record()
        assert torch.empty_like(staging).shape == staging[:].shape and staging.is_pinned()


@idiom
def halves_of_a_tensor(right):
    x = ones()
    with forked():
        x[: N // 2 + (not right)].add_(1)
    return x[N // 2 :].add_(2)


@idiom
def interleaved_elements(right):
    x = ones()
    with forked():
        x[::2].add_(1)
    return x[1 :: 2 if right else 3].add_(2)


@idiom
def columns_of_a_matrix(right):
    x = ones(8, 64, 96)
    with forked():
        x[:, 1:, :32].transpose(0, 2).mul_(2)
    return x[:, :, 32 if right else 31 :].mul_(3)


@idiom
def output_argument(right):
    a, out = ones(64, 64), ones(64, 64)
    with forked():
        torch.mm(a, a, out=out)
    return (a if right else out).sum(), a, out


def gradients():
    model = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 8)).cuda()
    model(ones(16, 64)).sum().backward()
    return model


@idiom
def gradients_are_read_on_a_side_stream(right):
    model = nn.Linear(64, 64).cuda()
    loss, side = model(ones(16, 64)).sum(), forked()
    loss.backward()
    if right:
        side.wait_stream(main_stream())
    with side:
        return model, model.weight.grad.norm()


@idiom
def forward_and_backward_on_two_streams(right):
    first, second, x = nn.Linear(64, 64).cuda(), nn.Linear(64, 64).cuda(), ones(16, 64)
    with (side := forked()):
        hidden = first(x)
    if right:
        main_stream().wait_stream(side)
    hidden.record_stream(main_stream())
    second(hidden).sum().backward()
    return first, second, x, first.weight.grad.sum()


def step_aside(right, **kind):
    model = gradients()
    optimizer = torch.optim.AdamW(model.parameters(), **kind)
    with (side := forked()):
        optimizer.step()
    if right:
        main_stream().wait_stream(side)
    return optimizer, model[2].bias.detach().sum()


@idiom
def foreach_optimizer_on_a_side_stream(right):
    return step_aside(right, foreach=True)


@idiom
def fused_optimizer_on_a_side_stream(right):
    return step_aside(right, fused=True)


@idiom
def batch_norm_on_two_streams(right):
    norm, x = nn.BatchNorm1d(64, momentum=0.1).cuda().train(not right), ones(16, 64)
    norm.num_batches_tracked = None
    with torch.no_grad():
        with forked():
            first = norm(x)
        return norm, x, first, norm(x)


@idiom
def sleep_is_no_order(right):
    x = ones()
    with (side := forked()):
        x.add_(1)
    time.sleep(0.05)
    if right:
        side.synchronize()
    return x + 1


@idiom
def thread_hands_a_tensor_over(right):
    x = ones()
    side = forked()

    def produce():
        with side:
            x.add_(1)
        if right:
            side.synchronize()

    thread = threading.Thread(target=produce)
    thread.start()
    thread.join()
    return x + 1


def captured(function):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = function()
    return graph, result


@idiom
def graph_input_is_filled_on_a_side_stream(right):
    x, source = ones(), pinned()
    graph, y = captured(lambda: x * 2)
    with (side := forked()):
        x.copy_(source, non_blocking=True)
    if right:
        main_stream().wait_stream(side)
    graph.replay()
    return graph, x, y, source


@idiom
def graph_output_is_read_during_the_next_replay(right):
    x = ones()
    graph, y = captured(lambda: x * 2)
    graph.replay()
    with (side := forked()):
        total = y.sum()
    if right:
        main_stream().wait_stream(side)
    graph.replay()
    return graph, x, y, total


@idiom
def branches_of_a_graph(right):
    x = ones()

    def branch():
        with (side := forked()):
            x.add_(1)
        if right:
            main_stream().wait_stream(side)
        y = x * 2
        main_stream().wait_stream(side)
        return y

    graph, y = captured(branch)
    graph.replay()
    return graph, x, y


@idiom
def graph_input_is_rebound(right):
    x = ones()
    graph, y = captured(lambda: x * 2)
    if right:
        x.fill_(2)
    else:
        x = None
    other = torch.zeros(N, device="cuda")
    graph.replay()
    return graph, x, y, other


def compiled(x):
    return torch.compile(lambda x: x.sin() * 2, dynamic=False)(x)


@idiom
def compiled_kernel_reads_a_result(right):
    x = ones()
    compiled(x)
    with (side := forked()):
        x.add_(1)
    if right:
        main_stream().wait_stream(side)
    return x, compiled(x)


@idiom
def compiled_kernel_writes_on_a_side_stream(right):
    x = ones()
    with (side := forked()):
        y = compiled(x)
    if right:
        main_stream().wait_stream(side)
    return x, y, y.sum()


@idiom
def one_process_broadcasts_to_two_devices(right):
    x, side = ones(), torch.cuda.Stream(1)
    _, copy = torch.cuda.comm.broadcast(x, [0, 1])
    x.add_(1)
    if right:
        side.wait_stream(torch.cuda.current_stream(1))
    with torch.cuda.stream(side):
        total = copy.sum()
    side.synchronize()
    return x, copy, total


@distributed
def async_all_reduce(right):
    x = ones()
    work = dist.all_reduce(x, async_op=True)
    if right:
        work.wait()
    return work, x.mul_(0.5)


@distributed
def async_all_reduce_that_the_watchdog_saw_end(right):
    x = ones()
    work = dist.all_reduce(x, async_op=True)
    time.sleep(0.4)
    if right:
        work.wait()
    return work, x.mul_(0.5)


@distributed
def all_reduce_on_a_side_stream(right):
    x = ones()
    with (side := forked() if right else torch.cuda.Stream()):
        dist.all_reduce(x)
    main_stream().wait_stream(side)
    return x.mul_(0.5)


@distributed
def shard_is_changed_during_an_all_gather(right):
    shard, whole = ones(), ones(2 * N)
    work = dist.all_gather_into_tensor(whole, shard, async_op=True)
    result = shard * 2 if right else shard.mul_(2)
    work.wait()
    return result


@distributed
def batched_send_and_receive(right):
    out, into, peer = ones(), ones(), 1 - dist.get_rank()
    works = dist.batch_isend_irecv(
        [dist.P2POp(dist.isend, out, peer), dist.P2POp(dist.irecv, into, peer)]
    )
    total = (out if right else into).sum()
    for work in works:
        work.wait()
    return total


def start_sanitizer(errors):
    """It would stop the program at its first error. Here it lists them, and the idiom goes on."""
    from torch.cuda import _sanitizer

    _sanitizer.enable_cuda_sanitizer()
    handler = _sanitizer.cuda_sanitizer.dispatch.event_handler
    judge = handler._handle_kernel_launch
    handler._handle_kernel_launch = lambda *launch: errors.extend(judge(*launch))


def run(idioms, prints):
    errors = []
    if "sanitizer" in sys.argv:
        start_sanitizer(errors)
    for function in idioms:
        for right in True, False:
            name = f"{function.__name__} {'right' if right else 'wrong'}"
            with torch.cuda.nvtx.range(name):
                kept = function(right)
                torch.cuda.synchronize()
            del kept
            torch.cuda.empty_cache()
            if prints:
                print(json.dumps([name, bool(errors)]), flush=True)
            errors.clear()


def run_rank(rank, folder):
    torch.cuda.set_device(rank)
    dist.init_process_group(
        "nccl", store=dist.FileStore(f"{folder}/store", 2), rank=rank, world_size=2
    )
    dist.all_reduce(ones())
    run(ON_TWO_RANKS, rank == 0)
    dist.destroy_process_group()


with tempfile.TemporaryDirectory() as scratch:
    torch.multiprocessing.start_processes(run_rank, (scratch,), 2, start_method="fork")
run(ALONE, True)
