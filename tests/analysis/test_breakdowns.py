"""The breakdowns that a study records."""

import pytest
from study_helpers import run_study, study_environment, write_corpus  # noqa: F401

pytestmark = pytest.mark.usefixtures("study_environment")


def test_breakdown_table_adds_up_to_results():
    study = run_study(write_corpus("toy"), probes="swap", benefit=True)
    table = study.breakdowns
    assert set(table["breakdown"]) == {"known", "frequency", "length"}
    assert set(table["probe"]) == {"", "swap", "benefit"}
    results = study.to_frame().set_index("probe")
    for (probe, _), groups in table[table["probe"] != ""].groupby(["probe", "breakdown"]):
        expected = results.loc[probe]
        weights = groups["size"] / groups["size"].sum()
        assert weights @ groups["probed_score"] == pytest.approx(expected["probed_score"])
        assert groups["contribution"].sum() == pytest.approx(expected["influence"])
    unknown_count = table.query("probe == '' and group == 'unknown'")["size"].item()
    word_count = table.query("probe == '' and breakdown == 'known'")["size"].sum()
    assert 100 * unknown_count / word_count == pytest.approx(results["unknown_rate"].iloc[0])


def test_group_differences_add_up_over_folds():
    variants = {"plain": {}, "doubled": {"respell": "code:2"}}
    study = run_study(write_corpus("toy"), variants=variants, folds=2, probes=[])
    groups = study.group_differences.query("breakdown == 'length'")
    plain_score, doubled_score = study.summary["score"]
    weights = groups["size"] / groups["size"].sum()
    assert weights @ groups["difference"] == pytest.approx(doubled_score - plain_score)
    (slope,) = study.slopes
    assert slope.value == pytest.approx(doubled_score - plain_score)
