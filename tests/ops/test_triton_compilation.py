"""Ahead-of-time compilation of the Triton kernels, which needs no GPU."""

from functools import partial

import pytest
import torch

from mojiscope.ops import verification

triton = pytest.importorskip("triton")

from triton.backends.compiler import GPUTarget  # noqa: E402
from triton.compiler import ASTSource  # noqa: E402
from triton.runtime.jit import mangle_type  # noqa: E402

from mojiscope.ops.triton import lstm  # noqa: E402
from mojiscope.ops.triton.backend import TRITON_BACKEND  # noqa: E402

# The limit for one thread block, from the CUDA C++ Programming Guide.
SHARED_MEMORY_BYTES = {80: 163 * 1024, 86: 99 * 1024, 90: 227 * 1024}

# Each kernel's configurations with the largest tiles.
CASES = {
    "bilstm": partial(verification.run_bilstm, hidden_size=64, share_rows=True),
    "bilstm_32": partial(verification.run_bilstm, hidden_size=32),
    "tiled_bilstm": partial(verification.run_bilstm, hidden_size=96),
    "bfloat16_bilstm": partial(verification.run_bilstm, hidden_size=128, use_bfloat16=True),
    "decoder": partial(verification.run_attention_decoder, hidden_size=256, layer_count=1),
    "bfloat16_decoder": partial(
        verification.run_attention_decoder, hidden_size=256, layer_count=1, use_bfloat16=True
    ),
    "cross_entropy": verification.run_cross_entropy,
    "score_arcs": partial(verification.run_score_arcs, vector_size=128),
    "noise": verification.run_noise,
}
# These repeat the kernels of other cases, and are compiled only for the tightest limit.
SM_86_CASES = ("bilstm_32", "decoder")
TARGETS = [
    (name, capability)
    for name in CASES
    for capability in SHARED_MEMORY_BYTES
    if capability == 86 or name not in SM_86_CASES
]


def compile_kernel(kernel, arguments, capability):
    """Compile `kernel` for the `arguments` of a launch, assuming aligned tensors."""
    signature = {}
    constants = {}
    attributes = {}
    for parameter in kernel.params:
        value = arguments[parameter.name]
        if parameter.is_constexpr or value is None:
            signature[parameter.name] = "constexpr"
            constants[parameter.name] = value
        else:
            signature[parameter.name] = mangle_type(value)
        if isinstance(value, torch.Tensor):
            attributes[parameter.num,] = [["tt.divisibility", 16]]
    options = {name: value for name, value in arguments.items() if name not in signature}
    source = ASTSource(kernel, signature, constants, attributes)
    return triton.compile(source, GPUTarget("cuda", capability, 32), options)


@pytest.mark.parametrize(("name", "capability"), TARGETS)
def test_kernels_fit_shared_memory(name, capability, monkeypatch):
    launches = {}

    def record_launch(kernel, *, grid, warmup, **arguments):
        launches[kernel.__name__] = kernel, arguments

    limit = SHARED_MEMORY_BYTES[capability]
    monkeypatch.setattr(triton.JITFunction, "run", record_launch)
    monkeypatch.setattr(lstm, "get_shared_memory_bytes", lambda device: limit)
    CASES[name](TRITON_BACKEND, verification.Sampler(torch.device("cpu")))

    assert launches
    for kernel, arguments in launches.values():
        compiled = compile_kernel(kernel, arguments, capability)
        assert compiled.asm["cubin"]
        assert compiled.metadata.shared <= limit, kernel.__name__
