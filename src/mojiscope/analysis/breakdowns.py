"""The breakdowns in a study's records, as a table."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from mojiscope.analysis.results import Row, StudyResults
from mojiscope.metrics.metric import SentenceStatistics
from mojiscope.probing.breakdown import compare_breakdowns
from mojiscope.probing.influence import compute_influence
from mojiscope.studies.manifest import GridCell
from mojiscope.studies.records import SerializedStatistics

KEY_COLUMNS = [
    *("corpus", "task", "variant", "split", "channel", "probe"),
    *("breakdown", "group", "metric", "unit"),
]
_MEAN_COLUMNS = ["size", "score", "probed_score", "contribution"]


def build_breakdown_table(results: StudyResults) -> pd.DataFrame:
    """Return one row for each value of `KEY_COLUMNS` in `results`, averaged over the runs.

    The other columns are `seeds`, `size`, `score`, `probed_score`, `contribution` and `influence`.
    Rows with an empty `probe` have the unprobed score alone.
    """
    rows = [*_build_rows(results, cell) for cell, _ in results.iterate_finished_cells()]
    runs = pd.DataFrame(rows, columns=[*KEY_COLUMNS, "seed", *_MEAN_COLUMNS])
    groups = runs.astype(dict.fromkeys(_MEAN_COLUMNS, float)).groupby(KEY_COLUMNS, sort=False)
    table = groups[_MEAN_COLUMNS].mean()
    table.insert(0, "seeds", groups["seed"].nunique())
    table = table.reset_index()
    signs = np.where(table["metric"].isin(results.minimized_metrics), -1.0, 1.0)
    table["influence"] = compute_influence(
        signs * table["score"].to_numpy(), signs * table["probed_score"].to_numpy()
    )
    return table


def _build_rows(results: StudyResults, cell: GridCell) -> Iterator[Row]:
    """Yield a row for each split, probe and group of the run of `cell`."""
    for split, fingerprint in cell.tests.items():
        test_result = results.records[cell.run].tests.get(fingerprint)
        if test_result is None:
            continue
        cell_row = cell.model_dump(include={"corpus", "task", "variant", "seed"}) | {"split": split}
        baseline = _load_with_breakdowns(test_result.baseline)
        for row in _compare_groups(baseline, baseline):
            unprobed = {"channel": "", "probe": "", "probed_score": None, "contribution": None}
            yield cell_row | row | unprobed
        for channel, probe, serialized in results.iterate_probed_statistics(cell, fingerprint):
            for row in _compare_groups(baseline, _load_with_breakdowns(serialized)):
                yield cell_row | row | {"channel": channel, "probe": probe}


def _load_with_breakdowns(serialized: SerializedStatistics) -> SentenceStatistics:
    return replace(serialized.to_statistics(), breakdowns=serialized.load_breakdowns())


def _compare_groups(baseline: SentenceStatistics, probed: SentenceStatistics) -> Iterator[Row]:
    for name, groups in compare_breakdowns(baseline, probed).items():
        for group in groups:
            yield vars(group) | {"breakdown": name, "group": group.name}
