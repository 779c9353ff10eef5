"""A user's table of covariates, and the choice of predictors."""

from pathlib import Path

import pytest
from scipy import stats
from study_helpers import run_study, write_corpus

import mojiscope
from mojiscope.studies.covariates import RESERVED_COLUMNS, Covariates

pytestmark = pytest.mark.usefixtures("study_environment")


def write_table(text):
    path = Path("covariates.csv")
    path.write_text(text)
    return path


def test_study_correlates_covariate_and_description():
    names = ["hu", "vi", "ta", "lv", "ga"]
    corpora = [write_corpus(name, index / 4) for index, name in enumerate(names)]
    table = "WALS\nLanguage;Cases/Noun;note\nHungarian;10,5;a\nvi;0;corpus\nTamil;7;c\nlv;6;d\n"
    predictors = ["Cases/Noun", "character_entropy", "words"]
    study = run_study(
        corpora,
        probes="unseen",
        settings={"updates": 10},
        covariates=write_table(table),
        predictor_columns=predictors,
    )
    rows = study.to_frame().set_index("corpus")
    assert rows["cases/noun"].dropna().to_dict() == {"hu": 10.5, "vi": 0, "ta": 7, "lv": 6}
    assert {*rows, *study.summary} - RESERVED_COLUMNS == {"cases/noun"}
    Path("covariates.csv").unlink()
    covariate, entropy, *_ = mojiscope.report("out")._analysis.predictor_tests
    expected = stats.pearsonr([10.5, 0, 7, 6], rows["influence"][names[:4]]).statistic
    assert covariate.trend.overall.pearson == pytest.approx(expected)
    expected = rows["character_entropy"].corr(rows["influence"])
    assert entropy.trend.overall.pearson == pytest.approx(expected)


def test_covariates_join_by_corpus():
    path = write_table("corpus,language,size\nhu,fi,1\nMine,fi,2\nother,fi,\n")
    joined = Covariates.read(path, []).join(
        {"ud:2.0/hu": "hu", "mine": "fi", "other": "", "x": "fi"}
    )
    assert joined == {"ud:2.0/hu": {"size": 1}, "mine": {"size": 2}, "other": {}}


@pytest.mark.parametrize(
    ("table", "predictor", "expected"),
    [
        ("name,size\nhu,1\n", "size", "needs a column named corpus"),
        ("language,size\nhu,1\nHungarian,2\n", "size", "line 3.*repeats the language"),
        ("language,size\nhu,1\n,2\n", "size", "line 3.*language is empty"),
        ("language,size\nhu,1\nfi,many\n", "words", "line 3.*not a number"),
        ("language,size,size\nhu,1,2\n", "size", "two columns"),
        ("language,score\nhu,1\n", "score", "Rename it"),
        ("language,size\nfi,1\n", "size", "No language in .* is among: hu"),
        ("language,size\nhu,\nfi,1\n", "size", "No corpus has a value"),
        ("language,size\nhu,1\n", "script", "predictor_columns"),
    ],
)
def test_plan_rejects_invalid_covariates(table, predictor, expected):
    options = {"covariates": write_table(table), "predictor_columns": predictor, "seeds": 1}
    with pytest.raises(mojiscope.UserError, match=expected):
        mojiscope.plan(write_corpus("hu"), "out", **options)
