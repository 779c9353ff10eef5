"""`held_out_chars`, on a corpus in which a kanji's radical alone determines its translation."""

from collections import Counter

import pytest
from helpers import SMALL_SETTINGS

import mojiscope
from mojiscope.corpora import synthetic
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.data.splits import SamplingConfig, SplitLoader
from mojiscope.errors import UserError
from mojiscope.tasks.registry import get_task

KANJI_COUNT = 6


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return synthetic.write_parallel(tmp_path_factory.mktemp("held") / "pairs", 800, 10)


def make_loader(corpus, kanji_count=KANJI_COUNT):
    task = get_task("translator")
    settings = task.presets["default"].apply_overrides({"held_out_chars": kanji_count})
    return SplitLoader(task, task.open_corpus(corpus, ReadOptions(pair="ja-zh")), settings)


def test_held_out_chars_partitions_training_pairs(corpus):
    loader = make_loader(corpus)
    train, _ = loader.get_training_data(SamplingConfig(), seed=1)
    test = loader.get_test_data("test", SamplingConfig())
    lines = (corpus / "train.ja").read_text().split()
    assert sorted(text.tokens for text, _ in train + test) == sorted(lines)
    kanji = {target.cluster for _, target in test}
    counts = Counter("".join(lines))
    assert len(kanji) == KANJI_COUNT
    assert all(20 <= counts[character] <= 200 for character in kanji)
    assert all(target.cluster in text.tokens for text, target in test)
    assert kanji.isdisjoint("".join(text.tokens for text, _ in train))


def test_pooled_test_splits_never_select_model(corpus):
    plain = make_loader(corpus, None)
    loader = SplitLoader(plain.task, plain.corpus, plain.settings, ["test+dev"])
    test, dev = (plain.get_test_data(split, SamplingConfig()) for split in ("test", "dev"))
    assert loader.get_test_data("test+dev", SamplingConfig()) == test + dev
    _, selection_data = loader.get_training_data(SamplingConfig(), seed=1)
    assert not any(example in dev for example in selection_data)


def test_held_out_chars_invalid(corpus):
    with pytest.raises(UserError, match="kanji that occur 20 to 200 times"):
        make_loader(corpus, 1000).get_training_data(SamplingConfig(), seed=1)
    with pytest.raises(UserError, match="folds"):
        make_loader(corpus).get_training_data(SamplingConfig(folds=2), seed=1)


def test_held_out_chars_only_true_radicals_approach_zero_loss(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("mojiscope.api.study.write_report", lambda analysis: None)
    arms = {"characters": "none", "radical": "radical:kanji", "random": "radical:kanji:random"}
    settings = {"held_out_chars": KANJI_COUNT, "label_smoothing": 0, "beam": 1, "tokenize": "char"}
    study = mojiscope.study(
        corpus,
        tmp_path,
        pair="ja-zh",
        seeds=1,
        workers=1,
        settings=SMALL_SETTINGS["translator"] | settings | {"epochs": 8, "char_dropout": 30},
        variants={name: {"features": features} for name, features in arms.items()},
        probes="mean",
    )
    summary = study.summary.set_index("variant")
    assert set(summary["metric"]) == {"log-likelihood"}
    losses = -summary["score"]
    assert losses["radical"] < 0.3
    assert min(losses["characters"], losses["random"]) > 2  # a guess among 8 radicals costs ln 8
    radical = summary.loc["radical"]
    assert radical["influence"] > 100
    assert radical["resampled"].startswith(f"{KANJI_COUNT} ")

    groups = study.group_differences.query("variant == 'radical' and breakdown == 'rarest'")
    assert list(groups["group"]) == ["0", "0"]
    assert list(groups["metric"]) == ["log-likelihood", "BLEU"]
    assert (groups["low"] > 0).all()

    run_name = study.to_frame().set_index("variant").loc["radical", "run"]
    evaluation = mojiscope.load(tmp_path / "models" / run_name).evaluate(corpus)
    assert evaluation.score == pytest.approx(radical["score"], abs=1e-4)
