"""A study's results: one row for each run, split, channel and probe."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from mojiscope.metrics.metric import SentenceStatistics
from mojiscope.probing.influence import ProbeResult, estimate_sentence_error
from mojiscope.studies.directory import StudyDirectory
from mojiscope.studies.manifest import GridCell, StudyManifest
from mojiscope.studies.records import RunRecord, SerializedStatistics, TestSetResult

BENEFIT_PROBE = "benefit"
"""The value in the `probe` column for a model that was retrained without the channel."""
UNREADABLE_SUFFIX = "is unreadable"
"""The suffix of the cause that `list_unfinished_runs` returns for a corrupt record."""
_LEADING_COLUMNS = (
    *("corpus", "language", "task", "variant", "seed", "fold", "split", "channel", "probe"),
    *("metric", "score", "probed_score", "influence", "influence_low", "influence_high"),
    *("sentence_error", "signature"),
)

type Row = dict[str, Any]


class Measurement(NamedTuple):
    """One row of the results, with its statistics. Without a probe, `probed` is `baseline`."""

    row: Row
    baseline: SentenceStatistics
    probed: SentenceStatistics


def identify_metric(statistics: SentenceStatistics) -> str:
    """Return the signature of `statistics` without sacreBLEU's version.

    Two scores are comparable if this is equal.
    """
    return re.sub(r"\|version:[^|]*", "", statistics.signature) or statistics.metric


@dataclass(frozen=True)
class StudyResults:
    """The records in a study's directory, joined with the grid in its manifest."""

    directory: StudyDirectory
    manifest: StudyManifest

    @cached_property
    def records(self) -> dict[str, RunRecord]:
        """The record of each finished run, by run name."""
        runs = {run for cell in self.manifest.cells for run in _list_runs(cell)}
        records = {run: self.directory.read_record(run) for run in sorted(runs)}
        return {run: record for run, record in records.items() if record}

    def iterate_finished_cells(self) -> Iterator[tuple[GridCell, RunRecord]]:
        """Yield each cell whose main run has a record, with that record."""
        for cell in self.manifest.cells:
            if cell.run in self.records:
                yield cell, self.records[cell.run]

    def list_unfinished_runs(self) -> list[tuple[GridCell, str]]:
        """Return the cell and the cause of each run that failed or is missing."""
        return [
            (cell, cause)
            for cell in self.manifest.cells
            for run in _list_runs(cell)
            if (cause := self._find_unfinished_cause(cell, run))
        ]

    def _find_unfinished_cause(self, cell: GridCell, run: str) -> str | None:
        """Return why `run` lacks results on the test sets of `cell`, or None if it has them."""
        failure_path = self.directory.get_failure_path(run)
        if failure_path.is_file():
            return failure_path.read_text(encoding="utf-8").partition("\n")[0] or "failed"
        record = self.records.get(run)
        record_path = self.directory.get_record_path(run)
        if record is None and record_path.exists():
            return f"runs/{record_path.name} {UNREADABLE_SUFFIX}"
        if record is None or not record.tests.keys() >= set(cell.tests.values()):
            return "not run yet"
        return None

    def is_fixed_model(self, run: str) -> bool:
        """Return whether `run` has measured a given model, and so trained none."""
        return run in self.records and self.records[run].training is None

    def load_statistics(self, run: str, test_fingerprint: str) -> SentenceStatistics | None:
        """Return the unprobed statistics of `run` on the test set `test_fingerprint`, if any."""
        record = self.records.get(run)
        if record is None or test_fingerprint not in record.tests:
            return None
        return record.tests[test_fingerprint].baseline.to_statistics()

    @cached_property
    def table(self) -> pd.DataFrame:
        """The contents of `results.tsv`."""
        return self.table_with_signatures.drop(columns="signature")

    @cached_property
    def table_with_signatures(self) -> pd.DataFrame:
        """`table`, with each row's metric signature in the column `signature`."""
        rows = [measurement.row for measurement in self.measurements]
        columns = dict.fromkeys([*_LEADING_COLUMNS, *(column for row in rows for column in row)])
        table = pd.DataFrame(rows, columns=list(columns))
        return table.astype({"channel": str, "probe": str}).fillna({"channel": "", "probe": ""})

    @cached_property
    def measurements(self) -> list[Measurement]:
        """One measurement for each finished run, split, channel and probe."""
        measurements = []
        replicates: dict[object, list[Measurement]] = defaultdict(list)
        for cell in self.manifest.cells:
            for split, test_fingerprint in cell.tests.items():
                baseline = self.load_statistics(cell.run, test_fingerprint)
                if baseline is None:
                    continue
                run_row = self._build_run_row(cell, split)
                run_row["signature"] = identify_metric(baseline)
                probed = self._measure_probes(cell, test_fingerprint, baseline, run_row)
                measurements += probed or [Measurement(run_row, baseline, baseline)]
                for measurement in probed:
                    row = measurement.row
                    measure = row["channel"], row["probe"], row["signature"]
                    replicates[cell.group, test_fingerprint, measure].append(measurement)
        for group in replicates.values():
            _add_sentence_error(group)
        return measurements

    @cached_property
    def minimized_metrics(self) -> set[str]:
        """The names of the metrics in `measurements` for which lower is better."""
        baselines = (measurement.baseline for measurement in self.measurements)
        return {baseline.metric for baseline in baselines if not baseline.formula.higher_is_better}

    def _build_run_row(self, cell: GridCell, split: str) -> Row:
        """Return the columns for `cell` on `split` that do not depend on a probe."""
        record = self.records[cell.run]
        test_result = record.tests[cell.tests[split]]
        metric = test_result.baseline.metric
        corpus_columns = {}
        if description := self.manifest.corpora.get(cell.corpus):
            corpus_columns = description.model_dump(exclude={"corpus", "sentences", "words"})
        return {
            **cell.model_dump(include={"corpus", "task", "variant", "seed", "fold"}),
            "language": cell.corpus,
            "split": split,
            "metric": metric,
            "score": test_result.scores[metric],
            **{name: score for name, score in test_result.scores.items() if name != metric},
            **corpus_columns,
            **self.manifest.covariates.get(cell.corpus, {}),
            "train_words": record.training.tokens if record.training else math.nan,
            "unknown_rate": self._get_unknown_rate(test_result),
            "spelling_length": test_result.spelling_length,
            "test_overlap": math.nan if test_result.overlap is None else test_result.overlap,
            **_build_model_columns(record),
            "run": cell.run,
        }

    def _measure_probes(
        self, cell: GridCell, test_fingerprint: str, baseline: SentenceStatistics, run_row: Row
    ) -> list[Measurement]:
        """Extend `run_row` for each probe of `cell` that has the metric of `baseline`."""
        measurements = []
        for channel, probe, serialized in self.iterate_probed_statistics(cell, test_fingerprint):
            probed = serialized.to_statistics()
            if identify_metric(probed) != run_row["signature"]:
                continue
            result = ProbeResult.from_statistics(baseline, probed, {})
            row = run_row | {
                "channel": channel,
                "probe": probe,
                "probed_score": result.score,
                "influence": result.influence,
                "influence_low": result.interval[0],
                "influence_high": result.interval[1],
            }
            measurements.append(Measurement(row, baseline, probed))
        return measurements

    def iterate_probed_statistics(
        self, cell: GridCell, test_fingerprint: str
    ) -> Iterator[tuple[str, str, SerializedStatistics]]:
        """Yield (channel, probe, statistics) for the probes and the retrained models of `cell`."""
        for channel, probes in self.records[cell.run].tests[test_fingerprint].probed.items():
            for probe_key, serialized in probes.items():
                yield channel, self.probe_labels[probe_key], serialized
        for channel, run in cell.without.items():
            record = self.records.get(run)
            if record and test_fingerprint in record.tests:
                yield channel, BENEFIT_PROBE, record.tests[test_fingerprint].baseline

    @cached_property
    def probe_labels(self) -> dict[str, str]:
        """Each saved probe key without its version, unless the study has several versions."""
        test_results = (*record.tests.values() for record in self.records.values())
        keys = {*probes for result in test_results for probes in result.probed.values()}
        names = {key: key.partition("@")[0] for key in keys}
        version_counts = Counter(names.values())
        return {key: name if version_counts[name] == 1 else key for key, name in names.items()}

    @cached_property
    def _has_mixed_unknown_rates(self) -> bool:
        records = (record for record in self.records.values() if record.settings.get("fold_words"))
        test_results = (*record.tests.values() for record in records)
        return len({result.unknown_rate_is_case_sensitive for result in test_results}) > 1

    def _get_unknown_rate(self, test_result: TestSetResult) -> float:
        """Return the rate in `test_result`, or NaN if it is case-sensitive and others are not."""
        if test_result.unknown_rate is None:
            return math.nan
        if test_result.unknown_rate_is_case_sensitive and self._has_mixed_unknown_rates:
            return math.nan
        return test_result.unknown_rate


def _build_model_columns(record: RunRecord) -> Row:
    """Return the columns that describe the training of `record`, or its Hugging Face model."""
    if training := record.training:
        return {
            "dev_metric": training.dev_metric,
            "dev_score": training.dev_score,
            "best_epoch": training.best_epoch,
            "cpu_seconds": round(training.history[-1].seconds, 1),
        }
    assert record.hub is not None
    return {"revision": record.hub.identity.revision, "model_files": record.hub.identity.files}


def _list_runs(cell: GridCell) -> list[str]:
    """Return the main run of `cell`, then the runs that were trained without a channel."""
    return [cell.run, *cell.without.values()]


def _add_sentence_error(replicates: list[Measurement]) -> None:
    """Add to each row of `replicates` the standard error of their mean influence over sentences."""
    rows, baselines, probed = zip(*replicates, strict=True)
    standard_error = estimate_sentence_error(baselines, probed)
    for row in rows:
        row["sentence_error"] = standard_error
