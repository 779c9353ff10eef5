"""Backend selection."""

import subprocess
import sys

import pytest
import torch

from mojiscope import ops
from mojiscope.ops.backend import get_backend, use_backend
from mojiscope.ops.cpu.backend import CPU_BACKEND
from mojiscope.ops.reference.backend import REFERENCE_BACKEND
from mojiscope.ops.threads import map_parallel, use_threads

CPU = torch.device("cpu")


def test_get_backend_defaults_by_device():
    assert get_backend(CPU) is CPU_BACKEND
    assert get_backend(torch.device("meta")) is REFERENCE_BACKEND
    assert not ops.supports_graph_capture(CPU)


@pytest.mark.parametrize("item_count", [2, 5])
def test_use_backend_reaches_worker_threads(item_count):
    with use_threads(2):
        with use_backend("reference"):
            assert set(map_parallel(get_backend, [CPU] * item_count)) == {REFERENCE_BACKEND}
        assert set(map_parallel(get_backend, [CPU] * item_count)) == {CPU_BACKEND}


def test_use_backend_rejects_unknown_name():
    with pytest.raises(ValueError, match="Unknown backend 'tpu'"), use_backend("tpu"):
        pass


def test_types_import_loads_neither_pytorch_nor_numba():
    script = "import sys, mojiscope.ops.types; print({'torch', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
