"""The executor of many runs in few processes, with the CPU in place of a GPU."""

import threading
from concurrent.futures import BrokenExecutor, Future
from pathlib import Path

import pytest
from helpers import wait_until
from study_helpers import MINIMAL_SETTINGS, use_local_executor, write_corpus

import mojiscope
from mojiscope.studies.executors import cuda, cuda_worker

pytestmark = pytest.mark.usefixtures("study_environment")
SETTINGS = MINIMAL_SETTINGS | {"updates": 20}
UNRELIABLE_PROBE = """
from pathlib import Path
import torch

def reverse(word, rng):
    for error_type in torch.OutOfMemoryError, KeyError:
        marker = Path(error_type.__name__)
        if not marker.exists():
            marker.touch()
            raise error_type("injected")
        # The worker that ran out of memory is about to be terminated.
        if IS_FIRST_WORKER:
            return word
    return word[::-1]

IS_FIRST_WORKER = not Path("OutOfMemoryError").exists()
"""


def create_executor(study_directory, device_config, worker_count):
    return cuda.CUDAExecutor(study_directory, device_config, capacity=3, process_count=1)


def read_weights(directory):
    return {path.parent.name: path.read_bytes() for path in Path(directory).rglob("*.safetensors")}


def test_study_survives_out_of_memory_and_failed_run(monkeypatch, tmp_path, caplog):
    corpus = write_corpus("toy")
    Path("unreliable.py").write_text(UNRELIABLE_PROBE)
    monkeypatch.syspath_prepend(tmp_path)
    with use_local_executor(create_executor):
        study = mojiscope.study(
            corpus, "shared", settings=SETTINGS, seeds=3, probes="unreliable:reverse"
        )
    assert list(study.failures.values()) == ["KeyError: 'injected'"]
    assert len(list(Path("shared/runs").iterdir())) == 2
    assert "Runs at a time: 1" in caplog.text

    mojiscope.study(corpus, "alone", settings=SETTINGS, seeds=3, probes="mean")
    assert len(read_weights("alone")) == 3
    assert read_weights("shared") == read_weights("alone")


def test_crashing_run_fails_after_retry_alone(monkeypatch):
    seeds = []

    class CrashingWorker:
        is_alive = False
        futures = ()

        def __init__(self, study_directory, device_config):
            pass

        def submit(self, job):
            seeds.append(job.seed)
            future = Future()
            future.set_exception(BrokenExecutor())
            return future

        def stop(self):
            pass

    monkeypatch.setattr(cuda, "_Worker", CrashingWorker)
    with use_local_executor(create_executor):
        study = mojiscope.study(write_corpus("toy"), "out", settings=SETTINGS, seeds=1)
    assert seeds == [1, 1]
    assert ["killed" in cause for cause in study.failures.values()] == [True]


def test_round_robin_lock_excludes_and_alternates(monkeypatch):
    monkeypatch.setattr(cuda_worker, "_TIME_SLICE_SECONDS", 0)
    lock = cuda_worker.RoundRobinLock()
    order = []

    def take_turns(name):
        for _ in range(3):
            lock.renew()
            order.append(name)
        lock.release()

    lock.renew()
    threads = [threading.Thread(target=take_turns, args=(name,)) for name in "ab"]
    for waiting_count, thread in enumerate(threads, 1):
        thread.start()
        wait_until(lambda count=waiting_count: len(lock._queue) > count)
    assert order == []
    lock.release()
    for thread in threads:
        thread.join()
    assert "".join(order) == "ababab"
