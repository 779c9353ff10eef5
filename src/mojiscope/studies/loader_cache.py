"""A per-process cache of loaders, so that a worker reads a corpus once for all of its runs."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache

from mojiscope.data.splits import SplitLoader
from mojiscope.io.cache import hash_file
from mojiscope.studies.job import Job
from mojiscope.studies.run_loader import RunLoader
from mojiscope.tasks.registry import get_task

MAX_CACHED_LOADERS = 2
"""Jobs arrive sorted by cost, so those of one corpus are mostly consecutive."""
_CACHE_LOCK = threading.Lock()


@dataclass
class _CacheEntry:
    loader: RunLoader | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


@contextmanager
def acquire_loader(job: Job) -> Iterator[RunLoader]:
    """Yield the loader of `job`, locked against other threads. Its examples are read-only."""
    key = _make_key(job)
    with _CACHE_LOCK:  # `lru_cache` alone can create two entries for one key
        entry = _get_entry(key)
    with entry.lock:
        if entry.loader is None:
            task = get_task(job.task_name)
            scored_splits = list(job.test_fingerprints)
            entry.loader = RunLoader(SplitLoader(task, job.corpus, job.settings, scored_splits))
        # On a cluster, each job has its own temporary copy of the files.
        entry.loader.split_loader.corpus = job.corpus
        yield entry.loader


def _make_key(job: Job) -> Hashable:
    """Return the cache key of `job`. `hash_file` rereads only a file whose `stat` changed."""
    files = tuple(
        (split, path.name, hash_file(path))
        for split, paths in job.corpus.splits.items()
        for path in paths
    )
    return job.task_name, files, job.corpus.options, tuple(job.test_fingerprints), job.data_hash


@lru_cache(MAX_CACHED_LOADERS)
def _get_entry(key: Hashable) -> _CacheEntry:
    return _CacheEntry()
