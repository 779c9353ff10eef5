"""The Triton backend against the reference: in Triton's interpreter, and on a GPU if there is one.

The interpreter must be enabled before Triton is imported, so this file also runs as a script.
"""

import json
import os
import subprocess
import sys
from functools import partial

import pytest
import torch

from mojiscope import ops
from mojiscope.ops.verification import (
    measure_error,
    run_attention_decoder,
    run_bilstm,
    run_cross_entropy,
    run_noise,
    run_score_arcs,
)
lazy from mojiscope.ops.triton.backend import TRITON_BACKEND

pytest.importorskip("triton")
requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

# Each size leaves a partial tile, and each loop over tiles repeats in some case.
CASES = {
    "resident_bilstm": partial(run_bilstm, hidden_size=19, lengths=[1, 3] * 9),
    "final_only_bilstm": partial(run_bilstm, hidden_size=3, share_rows=True, final_only=True),
    "tiled_bilstm": partial(run_bilstm, hidden_size=70, lengths=[3, 1], share_rows=True),
    "decoder": partial(
        run_attention_decoder, hidden_size=18, layer_count=2, lengths=[1, 2], source_lengths=[70, 1]
    ),
    "cross_entropy": run_cross_entropy,
    "score_arcs": partial(run_score_arcs, vector_size=5, lengths=[2, 33, 1]),
    "noise": run_noise,
}
LARGE_CASES = {
    "resident_bilstm": partial(run_bilstm, hidden_size=64, lengths=[40, 3, 17] * 7),
    "parser_bilstm": partial(run_bilstm, hidden_size=128, lengths=[40, 3, 17] * 7),
    "decoder": partial(
        run_attention_decoder,
        hidden_size=256,
        layer_count=1,
        lengths=[6, 1, 3] * 7,
        source_lengths=[5, 40, 1] * 7,
    ),
}


def test_interpreted_kernels_match_reference():
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    errors = json.loads(subprocess.check_output([sys.executable, __file__], env=environment))
    assert errors == pytest.approx(dict.fromkeys(CASES, 0), abs=1e-5)


@requires_cuda
def test_gpu_passes_first_use_check():
    assert ops.supports_graph_capture(torch.device("cuda"))


@requires_cuda
@pytest.mark.parametrize("name", CASES)
def test_gpu_kernels_match_reference(name):
    assert measure_error(CASES[name], TRITON_BACKEND, torch.device("cuda")) < 1e-4


@requires_cuda
@pytest.mark.parametrize(("use_bfloat16", "tolerance"), [(False, 1e-4), (True, 5e-2)])
@pytest.mark.parametrize("name", LARGE_CASES)
def test_gpu_kernels_match_float32_at_default_sizes(name, use_bfloat16, tolerance):
    def run_case(backend, sampler):
        return LARGE_CASES[name](
            backend, sampler, use_bfloat16=use_bfloat16 and backend is TRITON_BACKEND
        )

    assert measure_error(run_case, TRITON_BACKEND, torch.device("cuda")) < tolerance


if __name__ == "__main__":
    cpu = torch.device("cpu")
    errors = {name: measure_error(case, TRITON_BACKEND, cpu) for name, case in CASES.items()}
    print(json.dumps(errors))
