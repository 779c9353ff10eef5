"""The on-disk cache of compiled kernels."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mojiscope

OUTER_KERNEL = """
from mojiscope.ops.cpu.jit import kernel
from mojiscope.ops.inner import get_constant

@kernel
def call_inner():
    return get_constant()
"""
INNER_KERNEL = """
from mojiscope.ops.cpu.jit import kernel

@kernel
def get_constant():
    return {}
"""


@pytest.fixture
def package_copy(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(mojiscope.__path__[0], tmp_path / "mojiscope", ignore=ignored)
    (package / "ops/outer.py").write_text(OUTER_KERNEL)
    (package / "ops/inner.py").write_text(INNER_KERNEL.format(1))
    return Path(package)


def run_outer_kernel(package, **variables):
    """Return the kernel's result and its number of cache hits, from a new process."""
    script = (
        "from mojiscope.ops.outer import call_inner as f; print(f(), f.stats.cache_hits.total())"
    )
    environment = os.environ | {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": ""}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment | variables)
    return tuple(map(int, output.split()))


def test_kernel_cache_follows_kernels_in_other_files(package_copy):
    assert run_outer_kernel(package_copy) == (1, 0)
    assert run_outer_kernel(package_copy) == (1, 1)
    (package_copy / "ops/inner.py").write_text(INNER_KERNEL.format(22))
    assert run_outer_kernel(package_copy) == (22, 0)


def test_kernel_cache_names_files_by_processor(package_copy, tmp_path):
    """Concurrent first runs on two processor types therefore never write the same file."""
    file_names = []
    for processor in "", "generic":
        cache_directory = tmp_path / f"cache-{processor}"
        variables = {"NUMBA_CPU_NAME": processor} if processor else {}
        run_outer_kernel(package_copy, NUMBA_CACHE_DIR=str(cache_directory), **variables)
        file_names.append({path.name for path in cache_directory.rglob("*.nbc")})
    assert len(file_names[0]) == 2
    assert file_names[0].isdisjoint(file_names[1])


def test_kernel_runs_without_writable_cache(package_copy, tmp_path):
    for path in package_copy / "__pycache__", package_copy / "ops/__pycache__", tmp_path / "home":
        path.touch()  # not even root can create a directory here
    home = str(tmp_path / "home")
    assert run_outer_kernel(package_copy, HOME=home, XDG_CACHE_HOME=home) == (1, 0)
