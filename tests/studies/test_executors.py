"""Studies on worker processes and on a Dask cluster, with killed workers and schedulers."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import pandas as pd
import psutil
import pytest
from helpers import SMALL_SETTINGS, make_set_options, start_command, wait_until
from study_helpers import MINIMAL_SETTINGS, get_states, read_scores, write_corpus

import mojiscope

SETTINGS = SMALL_SETTINGS["tagger"]
SET_OPTIONS = make_set_options(SETTINGS)
KILL_SIGNAL = signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL


@pytest.fixture
def start_dask(tmp_path):
    """A function that starts a `dask` command on loopback, in the subdirectory `name`."""
    pytest.importorskip("distributed")
    processes = []

    def start_process(name, *arguments):
        working_directory = tmp_path / name
        working_directory.mkdir()
        command = [Path(sys.executable).with_name("dask"), *arguments, "--host", "127.0.0.1"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        environment = os.environ | {"TMPDIR": str(working_directory)}
        process = subprocess.Popen(
            command, cwd=working_directory, env=environment, stderr=subprocess.DEVNULL
        )
        processes.append(process)
        return process

    yield start_process
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def scheduler(start_dask, tmp_path):
    """The process and the address of a Dask scheduler."""
    path = tmp_path / "scheduler.json"
    process = start_dask("scheduler", "scheduler", "--port", "0", "--scheduler-file", path)
    wait_until(lambda: path.exists() and path.read_text().endswith("}"))
    return process, json.loads(path.read_text())["address"]


def interrupt_study(command, study_directory, signal_number, delay_seconds):
    """Signal `command` after it saves new weights, and assert that it and its workers exit."""

    def list_weight_files():
        return set(study_directory.glob("models/*/*.safetensors"))

    initial_files = list_weight_files()
    with start_command(*command) as process:
        parent = psutil.Process(process.pid)
        wait_until(lambda: list_weight_files() != initial_files or process.poll() is not None)
        time.sleep(delay_seconds)
        workers = parent.children(recursive=True) if process.poll() is None else []
        process.send_signal(signal_number)
        assert b"Traceback" not in process.stderr.read()
    _, remaining_workers = psutil.wait_procs(workers, timeout=3)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in remaining_workers)


def test_process_executor_repeated_interrupts_keep_scores(reference_study, treebank, tmp_path, cli):
    rng = Random(0)
    command = "study", treebank, "--out", tmp_path, *SET_OPTIONS
    for signal_number, worker_count in (KILL_SIGNAL, 2), (signal.SIGTERM, 1), (signal.SIGINT, 1):
        arguments = *command, "--workers", worker_count
        interrupt_study(arguments, tmp_path, signal_number, delay_seconds=rng.random() / 5)
    assert cli(*command).status == 0
    pd.testing.assert_frame_equal(read_scores(tmp_path), read_scores(reference_study))


def test_process_executor_isolates_killed_worker_and_failed_run(treebank, tmp_path):
    spec_path = tmp_path / "study.toml"
    spec_path.write_text(
        f"corpora = [{json.dumps(str(treebank))}]\nseeds = 1\n"
        "[variants.killed]\nepochs = 500\npatience = 'none'\n"
        "[variants.unstable]\nepochs = 2\noptimizer = 'sgd'\nclip = 0\nlearning_rate = 1e38\n"
        "[variants.successful]\nepochs = 1\n"
    )
    study_directory = tmp_path / "out"
    with start_command("study", spec_path, "--out", study_directory, "--workers", 1) as process:
        wait_until(lambda: any(study_directory.glob("models/*/checkpoint.safetensors")))
        children = psutil.Process(process.pid).children()
        worker = max(children, key=lambda child: child.memory_info().rss)
        worker.kill()
        _, stderr = process.communicate()
    assert b"2 of the runs failed" in stderr
    assert process.returncode == 1
    assert set(read_scores(study_directory)["variant"]) == {"successful"}
    report = (study_directory / "report.html").read_text()
    assert "lack of memory" in report
    assert "diverged" in report


def test_dask_executor_killed_worker_keeps_scores(
    reference_study, treebank, tmp_path, start_dask, scheduler, cli, monkeypatch
):
    _, address = scheduler
    worker_arguments = "worker", address, "--nthreads", "1", "--no-nanny"
    first_worker = start_dask("first", *worker_arguments)
    start_dask("second", *worker_arguments)
    study_directory = tmp_path / "out"
    # The corpus path is relative, so it does not resolve in a worker's directory.
    command = "study", treebank.name, "--out", study_directory, "--cluster", address, *SET_OPTIONS
    monkeypatch.chdir(treebank.parent)

    def kill_worker_during_job():
        wait_until(lambda: any(tmp_path.glob("first/mojiscope-*/models/*")))
        first_worker.kill()

    with ThreadPoolExecutor() as executor:
        executor.submit(kill_worker_during_job)
        result = cli(*command)
    assert result.status == 0, result.err
    assert any(tmp_path.glob("first/mojiscope-*"))  # the worker was killed during a job
    pd.testing.assert_frame_equal(read_scores(study_directory), read_scores(reference_study))
    states = get_states(treebank, study_directory, settings=SETTINGS, probes="suffix")
    assert states == ["to probe"] * 3


@pytest.mark.usefixtures("study_environment")
def test_dask_executor_lost_scheduler(scheduler):
    distributed = pytest.importorskip("distributed")
    scheduler_process, address = scheduler
    options = "--seeds", 1, "--cluster", address, *make_set_options(MINIMAL_SETTINGS)

    def count_tasks(dask_scheduler):
        return len(dask_scheduler.tasks)

    with start_command("study", write_corpus("a"), "--out", "out", *options, text=True) as process:
        try:
            with distributed.Client(address, set_as_default=False) as client:
                wait_until(lambda: client.run_on_scheduler(count_tasks))
        finally:
            scheduler_process.kill()
        _, stderr = process.communicate(timeout=120)
    log_lines = stderr.splitlines()
    assert (process.returncode, len(log_lines)) == (1, 2), log_lines
    assert "Dask scheduler" in log_lines[-1]
    assert len(mojiscope.study("a", "out", seeds=1, settings=MINIMAL_SETTINGS).to_frame()) == 3
