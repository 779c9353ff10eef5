"""`run_job`, and the loader cache that the jobs of one process share."""

import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from study_helpers import MINIMAL_SETTINGS, write_corpus

from mojiscope.errors import Failure
from mojiscope.inference.device import DeviceConfig
from mojiscope.studies import loader_cache, run_loader
from mojiscope.studies.directory import StudyDirectory
from mojiscope.studies.plan import make_plan
from mojiscope.studies.spec import StudySpec
from mojiscope.studies.worker import run_job
from mojiscope.tasks.registry import TASKS

pytestmark = pytest.mark.usefixtures("study_environment")

STUDY_DIRECTORY = StudyDirectory(Path("out"))
DEVICE_CONFIG = DeviceConfig("cpu", 1)


@pytest.fixture(autouse=True)
def _clear_loader_cache():
    loader_cache._get_entry.cache_clear()


def plan_jobs(corpora, seeds=1, **options):
    spec = StudySpec(
        corpora=corpora, seeds=seeds, settings=MINIMAL_SETTINGS, probes="mean", **options
    )
    return make_plan(spec, STUDY_DIRECTORY).jobs


def get_loader(job):
    with loader_cache.acquire_loader(job) as loader:
        return loader


@pytest.mark.parametrize("thread_count", [1, 2])
def test_run_job_reads_and_fingerprints_splits_once(monkeypatch, thread_count):
    variants = {"first": {}, "second": {"dropout": 0.1}}
    jobs = plan_jobs(write_corpus("a"), seeds=2, variants=variants)
    read_examples = TASKS["tagger"].read_examples
    fingerprint_test_set = run_loader.fingerprint_test_set
    call_counts = Counter()

    def count_reads(corpus, split, settings, *, training):
        call_counts[split] += 1
        return read_examples(corpus, split, settings, training=training)

    def count_fingerprints(*arguments):
        call_counts["fingerprint"] += 1
        return fingerprint_test_set(*arguments)

    monkeypatch.setattr(TASKS["tagger"], "read_examples", count_reads)
    monkeypatch.setattr(run_loader, "fingerprint_test_set", count_fingerprints)
    with ThreadPoolExecutor(thread_count) as pool:
        list(pool.map(lambda job: run_job(job, STUDY_DIRECTORY, DEVICE_CONFIG), jobs))
    assert call_counts == {"train": 1, "dev": 1, "test": 1, "fingerprint": 1}
    assert len(list(Path("out/runs").iterdir())) == 4


def test_run_job_calls_progress_callback():
    (job,) = plan_jobs(write_corpus("a"))
    calls = []
    run_job(job, STUDY_DIRECTORY, DEVICE_CONFIG, lambda *arguments: calls.append(arguments))
    assert calls == [(0.5, "epoch 1")]


@pytest.mark.parametrize("split", ["train", "test"])
def test_run_job_detects_file_changed_after_caching(split):
    first, second = plan_jobs(write_corpus("a"), seeds=2)
    run_job(first, STUDY_DIRECTORY, DEVICE_CONFIG)
    path = Path(f"a/{split}.conllu")
    path.write_text(path.read_text().replace("NOUN", "X", 1))
    with pytest.raises(Failure, match="changed after the study began"):
        run_job(second, STUDY_DIRECTORY, DEVICE_CONFIG)


def test_acquire_loader_separates_settings_that_affect_reading():
    variants = {"with": {}, "without": {"tags": False}}
    first, second = plan_jobs(write_corpus("a"), tasks="parser", variants=variants)
    assert get_loader(first) is not get_loader(second)


def test_acquire_loader_reads_from_latest_copy_of_files():
    (job,) = plan_jobs(write_corpus("a"))
    loader = get_loader(job)
    shutil.move("a", "b")
    moved_job = job.map_paths(lambda path: Path("b", path.name))
    assert get_loader(moved_job) is loader
    assert loader.load_test_set("test", job.sampling).fingerprint == job.test_fingerprints["test"]


def test_acquire_loader_evicts_least_recently_used():
    corpus_count = loader_cache.MAX_CACHED_LOADERS + 1
    jobs = plan_jobs([write_corpus(f"c{index}", 0.5, 20 + index) for index in range(corpus_count)])
    loaders = [get_loader(job) for job in jobs]
    assert get_loader(jobs[-1]) is loaders[-1]
    assert get_loader(jobs[0]) is not loaders[0]
