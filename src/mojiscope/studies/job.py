"""The description of one run that a worker receives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from mojiscope.corpora.corpus import Corpus
from mojiscope.corpora.examples import TEXT_CHANNEL
from mojiscope.data.splits import SamplingConfig
from mojiscope.pretrained.classifier_source import ClassifierIdentity
from mojiscope.probing.probes import DEFAULT_DRAW_COUNT, get_probe_key, resolve_probe
from mojiscope.settings.base import ChannelKind, Settings
from mojiscope.studies.records import RunRecord

type ProbeRequest = tuple[str, str]
"""A channel name and a probe name."""


def list_probe_requests(
    kinds: Mapping[str, ChannelKind], channels: list[str], probe_names: list[str]
) -> list[ProbeRequest]:
    """Pair each of `channels` with the probes that apply to its entry in `kinds`.

    Noise is requested once, for the text.
    """
    probes = list(map(resolve_probe, probe_names))
    requests = [
        (channel, probe.name)
        for channel in channels
        for probe in probes
        if probe.rate is None and kinds[channel] in probe.kinds
    ]
    return requests + [(TEXT_CHANNEL, probe.name) for probe in probes if probe.rate is not None]


@dataclass(frozen=True)
class HubRequest:
    """A Hugging Face model, which a job measures in place of training one."""

    location: str
    """`hf:NAME@COMMIT`, or `hf:` and an absolute path."""
    identity: ClassifierIdentity
    new_labels: dict[str, str]


@dataclass(frozen=True)
class Job:
    """One run to train, and the measurements that its record must have."""

    run_name: str
    label: str
    task_name: str
    settings: Settings
    corpus: Corpus
    sampling: SamplingConfig
    seed: int
    test_fingerprints: dict[str, str]
    """By split."""
    data_hash: str
    """A hash of the examples of all seeds and folds of the variant. It is equal for variants
    whose settings do not affect reading, so their jobs can share one loader."""
    relative_cost: float
    """Approximately proportional to the training time."""
    probes: list[ProbeRequest] = field(default_factory=list)
    draw_count: int = DEFAULT_DRAW_COUNT
    hub_request: HubRequest | None = None

    def map_paths(self, transform: Callable[[Path], Path]) -> Job:
        """Return a copy with `transform` applied to the path of each input file."""
        splits = {
            split: tuple(map(transform, paths)) for split, paths in self.corpus.splits.items()
        }
        corpus = replace(self.corpus, splits=splits)
        return replace(self, corpus=corpus, settings=self.settings.map_paths(transform))

    def get_probe_key(self, probe_name: str) -> str:
        """Return the key of the results of `probe_name`. It has `draw_count` unless the default."""
        key = get_probe_key(probe_name)
        return key if self.draw_count == DEFAULT_DRAW_COUNT else f"{key}@draws={self.draw_count}"

    def is_done(self, record: RunRecord | None) -> bool:
        """Return whether `record` has every test set and probe of this job."""
        if record is None:
            return False
        for fingerprint in self.test_fingerprints.values():
            result = record.tests.get(fingerprint)
            if result is None:
                return False
            for channel, probe in self.probes:
                if self.get_probe_key(probe) not in result.probed.get(channel, {}):
                    return False
        return True
