"""The `backend` fixture and the comparisons shared by the tests of `ops` and `layers`."""

from typing import NamedTuple

import pytest
import torch

from mojiscope.ops.backend import use_backend
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.precision import use_full_precision

requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

BACKENDS = [
    pytest.param(("reference", "cpu"), id="reference"),
    pytest.param(("cpu", "cpu"), id="cpu"),
    pytest.param(("reference", "cuda"), id="reference-cuda", marks=requires_cuda),
    pytest.param(("triton", "cuda"), id="triton", marks=requires_cuda),
]


class BackendUnderTest(NamedTuple):
    name: str
    device: torch.device


@pytest.fixture(params=BACKENDS)
def backend(request):
    """Run the test once with each backend forced, on each device that the backend supports."""
    name, device_type = request.param
    device = torch.device(device_type)
    with use_backend(name), use_full_precision(device):
        yield BackendUnderTest(name, device)


def make_layout(lengths, device):
    """Return the layout of `lengths` on `device`."""
    return SequenceLayout(torch.tensor(lengths, device=device))


def compute_gradients(outputs, inputs):
    """Return the gradients of `inputs` for fixed pseudo-random gradients of `outputs`."""
    generator = torch.Generator().manual_seed(0)
    grad_outputs = [torch.randn(output.shape, generator=generator).to(output) for output in outputs]
    return torch.autograd.grad(list(outputs), inputs, grad_outputs)


def assert_outputs_and_gradients_close(actual, expected, inputs):
    """Compare two lists of outputs, and their gradients with respect to `inputs`."""
    torch.testing.assert_close(list(actual), list(expected), atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(
        compute_gradients(actual, inputs), compute_gradients(expected, inputs), atol=1e-4, rtol=1e-4
    )
