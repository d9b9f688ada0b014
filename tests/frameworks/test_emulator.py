import os
import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, Trace, freshet, line_of, python, run, torchrun

STRUCTURE = (PROGRAMS.parent / "structure.sql").read_text()


def test_library_calls_are_named_kernels_on_the_callers_stream(record):
    trace = record(python("libraries.py"))
    library = "FROM ops WHERE name GLOB 'cublas*' OR name GLOB 'cudnn*'"
    assert set(trace.column(f"SELECT name {library}")) >= {
        "cublasLtMatmul",
        "cudnnConvolutionForward",
        "cudnnConvolutionBackwardFilter",
        "cudnnBatchNormalizationBackwardEx",
        "cudnnRNNForward",
        "cudnnRNNBackwardWeights_v8",
    }
    (stream,) = trace.column(f"SELECT DISTINCT stream_id {library}")
    assert stream != trace.value("SELECT stream_id FROM ops ORDER BY id LIMIT 1")


def test_results_are_zeros_whatever_the_memory_held_and_all_is_true(record):
    record(python("values.py"))


def test_a_billion_parameters_train_in_under_4_gb(record):
    assert int(record(python("billion.py")).stdout) < 4e9


def test_collectives_move_real_data_among_three_ranks(record):
    trace = record(torchrun(3, "collectives.py"), devices=3)
    assert trace.value("SELECT count(*) FROM ops WHERE name GLOB '*_Broadcast_*'") == 3 * 3
    freshet("check", trace.path, "--rule=hang")


@pytest.mark.parametrize("allocator", ["expandable_segments:True", "backend:cudaMallocAsync"])
def test_other_allocators_capture_a_step(record, allocator):
    trace = record(python("captured.py"), env={"PYTORCH_CUDA_ALLOC_CONF": allocator})
    assert len(trace.rows(STRUCTURE)) > 10
    assert trace.rows("SELECT message FROM notes WHERE kind = 'problem'") == []


def test_a_step_has_the_structure_that_a_real_gpu_recorded(record):
    real = Path(os.environ.get("FRESHET_TRACES", "none")) / "../pairs/graph_whole.before.json.gz"
    if not real.exists():
        pytest.skip("needs FRESHET_TRACES, with pairs/ beside it")
    emulated = record(python("perceptron.py"))
    wanted = freshet("query", real, STRUCTURE, "--format=csv").stdout
    assert wanted.count("kernel,") == 20
    assert freshet("query", emulated.path, STRUCTURE, "--format=csv").stdout == wanted


def nvcc(folder, *options):
    path = os.pathsep.join([os.environ["PATH"], "/usr/local/cuda/bin"])
    compiler = shutil.which("nvcc", path=path) or pytest.skip("needs nvcc")
    run(
        compiler,
        "-g",
        "-arch=sm_90",
        *options,
        "-o",
        folder / "runtime",
        PROGRAMS / "runtime.cu",
    )
    return folder / "runtime"


@pytest.mark.parametrize("default_stream", ["legacy", "per-thread"])
def test_a_program_with_a_shared_runtime_runs(record, tmp_path, default_stream):
    program = nvcc(tmp_path, "-cudart=shared", f"--default-stream={default_stream}")
    trace = record([program], devices=2)
    kernels = trace.rows(
        "SELECT short_name(o.name), s.kind FROM ops o JOIN streams s ON s.id = o.stream_id"
        " WHERE o.kind = 'kernel' ORDER BY o.id"
    )
    assert kernels == [("scale", default_stream.replace("-", "_"))] + 2 * [("scale", "nonblocking")]
    assert trace.value("SELECT count(*) FROM deps WHERE reason = 'event'") == 1
    assert trace.column("SELECT DISTINCT mode FROM accesses WHERE source = 'inferred'") == ["write"]
    assert line_of("runtime.cu", "/* the end */") in trace.column("SELECT line FROM blocking_calls")

    refused = record([program, "with a call that is not emulated"], devices=2)
    assert "cudaMemcpy3DAsync" in refused.stderr
    assert "work may be missing" in freshet("check", refused.path, "--rule=race", status=2).stderr


def test_a_static_runtime_is_told_how_to_link(tmp_path):
    trace = Trace(tmp_path / "t.db", [nvcc(tmp_path, "-cudart=static")], devices=2, status=1)
    assert "runtime has a static CUDA runtime" in trace.stderr
    assert "-cudart shared" in trace.stderr
