"""An in-process executor, and helpers for studies on tiny corpora."""

import shutil
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
from helpers import FORMAT_1_DIRECTORY, RELEASED_PARSER_OVERRIDES

import mojiscope
from mojiscope.corpora import synthetic
from mojiscope.logging import suppress_logging
from mojiscope.studies.executors import factory
from mojiscope.studies.executors.interface import JobExecutor
from mojiscope.studies.worker import run_job
from mojiscope.tasks.registry import TASKS

MINIMAL_SETTINGS = {
    "word_size": 4,
    "char_size": 8,
    "char_hidden_size": 4,
    "hidden_size": 4,
    "updates": 1,
}


class InProcessExecutor(JobExecutor):
    """Runs each job synchronously in the calling process, in place of `ProcessExecutor`."""

    def __init__(self, study_directory, device_config, worker_count):
        self._study_directory = study_directory
        self._device_config = device_config

    def submit(self, job):
        future = Future()
        try:
            with suppress_logging():
                run_job(job, self._study_directory, self._device_config)
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(None)
        return future

    def get_capacity(self):
        return 1

    def shutdown(self):
        return


@contextmanager
def use_local_executor(executor_class=InProcessExecutor):
    """Run the jobs of local studies on `executor_class` within the block."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(factory, "ProcessExecutor", executor_class)
        yield


@pytest.fixture
def study_environment(monkeypatch, tmp_path):
    """Write no report files, change to `tmp_path`, and use the saved studies' default parser."""
    presets = TASKS["parser"].presets
    released_preset = presets["best"].apply_overrides(RELEASED_PARSER_OVERRIDES)
    monkeypatch.setitem(presets, "default", released_preset)
    monkeypatch.setattr("mojiscope.api.study.write_report", lambda analysis: None)
    monkeypatch.chdir(tmp_path)


def write_corpus(name, synthesis=0.5, sentence_count=20):
    return synthetic.write_treebank(Path(name), synthesis, sentence_count)


def run_study(corpora, out="out", settings=frozendict(), **options):
    options = {"seeds": 1, "probes": "mean", "workers": 1} | options
    study = mojiscope.study(corpora, out, settings=MINIMAL_SETTINGS | dict(settings), **options)
    assert not study.failures
    return study


def copy_saved_study(name):
    """Copy the format-1 study `name` to `out`, and its corpora and study file beside it."""
    shutil.copytree(FORMAT_1_DIRECTORY / "corpora", "corpora")
    shutil.copytree(FORMAT_1_DIRECTORY / name, "out")
    return shutil.copy(FORMAT_1_DIRECTORY / f"{name}.toml", "study.toml")


def read_scores(study_directory):
    """Read `results.tsv` in a canonical order, without the timing column."""
    table = pd.read_csv(study_directory / "results.tsv", sep="\t").drop(columns="cpu_seconds")
    return table.sort_values(["corpus", "task", "variant", "seed", "probe"], ignore_index=True)


def get_states(*arguments, **options):
    return sorted(row["state"] for row in mojiscope.plan(*arguments, **options))


def get_corpus_names(study):
    return sorted(set(study.to_frame()["corpus"]))


def get_run_names(corpora, **options):
    return [row["run"] for row in mojiscope.plan(corpora, "planned", seeds=1, **options)]
