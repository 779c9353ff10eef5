"""The first-use check of a GPU, with the Numba backend and the CPU standing in for both."""

from dataclasses import replace

import pytest
import torch

from mojiscope import ops
from mojiscope.ops import backend as backend_selection
from mojiscope.ops.cpu.backend import CPU_BACKEND
from mojiscope.ops.reference.backend import REFERENCE_BACKEND
from mojiscope.ops.threads import map_parallel, use_threads
from mojiscope.ops.verification import verify_backend

CUDA = torch.device("cuda", 0)
CORRECT_BACKEND = replace(CPU_BACKEND, supports_graph_capture=True)


@pytest.fixture
def install_backend(monkeypatch):
    """Return a function that makes a backend the candidate for a simulated GPU."""

    def verify_on_cpu(backend, device):
        verify_backend(backend, torch.device("cpu"))

    def install(backend, capability=(9, 0)):
        monkeypatch.setitem(vars(backend_selection), "TRITON_BACKEND", backend)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)

    monkeypatch.setattr(backend_selection, "_cuda_backends", {})
    monkeypatch.setattr(backend_selection, "verify_backend", verify_on_cpu)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)
    return install


def compute_wrong_gradient(logits, targets, label_smoothing):
    losses = REFERENCE_BACKEND.cross_entropy(logits, targets, label_smoothing)
    return 2 * losses - losses.detach()


def compute_nan(logits, targets, label_smoothing):
    return logits.sum(1) * torch.nan


def fail_compilation(logits, targets, label_smoothing):
    raise MemoryError("out of resource: shared memory")


def test_check_accepts_correct_backend_in_inference_mode(install_backend, caplog):
    install_backend(CORRECT_BACKEND)
    generator_state = torch.get_rng_state()
    with torch.inference_mode():
        assert ops.supports_graph_capture(CUDA)
    assert not caplog.records
    assert torch.equal(torch.get_rng_state(), generator_state)


@pytest.mark.parametrize(
    ("cross_entropy", "cause"),
    [
        (compute_wrong_gradient, "cross_entropy has a relative error of 1"),
        (compute_nan, "cross_entropy has a relative error of nan"),
        (fail_compilation, "shared memory"),
    ],
)
def test_check_falls_back_with_one_message(install_backend, caplog, cross_entropy, cause):
    install_backend(replace(CORRECT_BACKEND, cross_entropy=cross_entropy))
    with use_threads(2):
        assert set(map_parallel(backend_selection.get_backend, [CUDA] * 3)) == {REFERENCE_BACKEND}
    assert not ops.supports_graph_capture(CUDA)
    [message] = caplog.messages
    assert cause in message


def test_check_falls_back_on_old_gpu(install_backend, caplog):
    install_backend(CORRECT_BACKEND, capability=(7, 5))
    assert not ops.supports_graph_capture(CUDA)
    assert "compute capability (7, 5)" in caplog.text


def test_check_refuses_to_run_during_capture(install_backend, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
    with pytest.raises(RuntimeError, match="before capturing"):
        backend_selection.get_backend(CUDA)
