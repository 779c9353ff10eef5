"""The GFLOP/s of training and prediction, relative to the best measured matrix multiplication."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from rows import Row
from timing import measure_call

import mojiscope
from mojiscope.io.text import read_lines
from mojiscope.ops.cpu import gemm, lstm
from mojiscope.ops.cpu.gemm_packing import pack_weights
from mojiscope.ops.cpu.microkernel import HAS_BFLOAT16
from mojiscope.ops.threads import use_threads

_MATRIX_SIZE = 1024


def benchmark_throughput(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Measure each task's training and prediction against the peak for its precision."""
    float32_peak = _measure_peak_gflops(torch.float32)
    translator_peak = _measure_peak_gflops(torch.bfloat16) if HAS_BFLOAT16 else float32_peak
    treebank = data_directory / "ud-2.0/el"
    sentences = [words for words, _ in mojiscope.read("tagger", treebank)]
    parallel_corpus = data_directory / "ja-zh"
    source_lines = list(read_lines(parallel_corpus / "dev.ja.xz"))

    for task, corpus, pair, inputs, update_count, peak_gflops in (
        ("tagger", treebank, None, sentences, 500, float32_peak),
        ("parser", treebank, None, sentences, 300, float32_peak),
        ("translator", parallel_corpus, "ja-zh", source_lines, 400, translator_peak),
    ):
        model_directory = work_directory / task
        train = partial(mojiscope.train, task, corpus, pair=pair, threads=1)
        train(updates=1).predict(inputs[:1])  # compiles the kernels
        yield _measure_gflops(
            f"Python: train the {task}, {update_count} updates",
            partial(train, updates=update_count, out=model_directory),
            peak_gflops,
        )
        yield _measure_gflops(
            f"Python: the {task} on {len(inputs):,} sentences",
            partial(mojiscope.load(model_directory, threads=1).predict, inputs),
            peak_gflops,
        )


def _measure_peak_gflops(dtype: torch.dtype) -> float:
    """Return the GFLOP/s of our matrix multiplication in `dtype`, or PyTorch's if it is faster."""
    matrix = np.random.default_rng(0).random((_MATRIX_SIZE, _MATRIX_SIZE), np.float32)
    tensor = torch.from_numpy(matrix).to(dtype)
    with use_threads(1):
        panels = pack_weights(matrix, use_bfloat16=dtype == torch.bfloat16)
        functions = (
            partial(gemm.matmul_packed, matrix, panels, np.empty_like(matrix)),
            partial(tensor.mm, tensor),
        )
        seconds = min(measure_call(function, repeat_count=20).seconds for function in functions)
    return 2 * _MATRIX_SIZE**3 / seconds / 1e9


def _measure_gflops(workload: str, function: Callable[[], object], peak_gflops: float) -> Row:
    with _count_flops() as flop_counts:
        measurement = measure_call(function)
    gflops = sum(flop_counts) / measurement.seconds / 1e9
    note = f"{gflops:.0f} GFLOP/s, {gflops / peak_gflops:.0%} of {peak_gflops:.0f}"
    return Row(workload, measurement, note=note)


@contextmanager
def _count_flops() -> Iterator[list[float]]:
    """Collect the FLOP count of each matrix multiplication, except in transition decoding."""
    flop_counts: list[float] = []

    def count_gemm(
        kernel: Callable, out: np.ndarray, left: np.ndarray, panels: np.ndarray, accumulate: bool
    ) -> None:
        values_per_element = 1 if panels.dtype == np.float32 else 2  # bfloat16 is packed in pairs
        flop_counts.append(2 * out.size * panels.shape[1] * values_per_element)
        kernel(out, left, panels, accumulate)

    def count_recurrence(kernel: Callable, **arguments: Any) -> None:
        # The first step has a zero hidden state, and so no multiplication.
        row_count = len(arguments["input_indices"]) - arguments["batch_sizes"][0]
        gate_size = arguments["activations"].gates.shape[1]
        hidden_size = gate_size // 4
        flop_counts.append(2 * row_count * hidden_size * gate_size)
        kernel(**arguments)

    def wrap_kernel(module: object, name: str, wrapper: Callable) -> Any:
        return patch.object(module, name, partial(wrapper, getattr(module, name)))

    with (
        wrap_kernel(gemm, "gemm_kernel", count_gemm),
        wrap_kernel(lstm, "lstm_forward_kernel", count_recurrence),
        wrap_kernel(lstm, "lstm_backward_kernel", count_recurrence),
    ):
        yield flop_counts
