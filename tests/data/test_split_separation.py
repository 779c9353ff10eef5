"""The separation of training, dev and test data."""

import shutil
from pathlib import Path

import pytest
from helpers import make_conllu
from study_helpers import (
    MINIMAL_SETTINGS,
    get_run_names,
    run_study,
    study_environment,  # noqa: F401
    write_corpus,
)

import mojiscope
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.data.splits import SamplingConfig, SplitLoader
from mojiscope.errors import UserError
from mojiscope.tasks.registry import TASKS

pytestmark = pytest.mark.usefixtures("study_environment")


def train_tagger(corpus, **options):
    return mojiscope.train(
        "tagger", corpus, settings=MINIMAL_SETTINGS, threads=1, **options
    ).training


def read_split(split):
    return Path(f"a/{split}.conllu").read_text()


def open_loader(source):
    task = TASKS["tagger"]
    return SplitLoader(task, task.open_corpus(source, ReadOptions()), task.presets["default"])


def compute_keys(examples):
    return [example.text.compute_hash() for example in examples]


@pytest.mark.parametrize("source", ["test", "train"])
@pytest.mark.parametrize("dev_sentence_count", [0, 2])
def test_train_dev_copied_from_other_split(source, dev_sentence_count):
    write_corpus("a")
    dev_sentences = read_split("dev").split("\n\n")[:dev_sentence_count]
    dev_text = "".join(f"{sentence}\n\n" for sentence in dev_sentences)
    Path("a/dev.conllu").write_text(read_split(source) + dev_text)
    training = train_tagger("a")
    assert get_run_names("a", settings=MINIMAL_SETTINGS) == [training.run]
    Path("a/dev.conllu").unlink()
    assert (training.sentences, training.run) == (18, train_tagger("a").run)


def test_train_test_copied_into_train():
    expected = train_tagger(write_corpus("a")).run
    Path("a/train.conllu").write_text(read_split("train") + read_split("test"))
    assert train_tagger("a").run == expected
    shutil.copy("a/test.conllu", "a/train.conllu")
    with pytest.raises(UserError, match="also in its test data"):
        train_tagger("a")


def test_train_unreadable_test_split():
    expected = train_tagger(write_corpus("a")).run
    Path("a/test.conllu").write_bytes(b"1\t\xff\n")
    assert train_tagger("a").run == expected


def test_train_short_duplicates_are_kept():
    write_corpus("a")
    for split in "train", "dev", "test":
        Path(f"a/{split}.conllu").write_text(
            read_split(split) + make_conllu(["yes"], upos=["X"]) * 3
        )
    assert train_tagger("a").sentences == 23


def test_study_scored_dev_does_not_choose_epoch():
    dev_scored_runs = get_run_names(write_corpus("a"), splits="dev")
    pooled_runs = get_run_names("a", splits="dev", train_split="any")
    Path("a/dev.conllu").unlink()
    assert dev_scored_runs == pooled_runs == get_run_names("a")


def test_study_folds_with_duplicate_sentences():
    write_corpus("a")
    Path("twice.conllu").write_text(read_split("train") * 2)
    assert list(run_study("twice.conllu", folds=2).to_frame()["test_overlap"]) == [0, 0]


def test_split_loader_train_words_resamples_per_seed(treebank):
    loader = open_loader(treebank)
    first, _ = loader.get_training_data(SamplingConfig(train_words=300), seed=1)
    second, _ = loader.get_training_data(SamplingConfig(train_words=300), seed=2)
    assert first != second
    for sample in first, second:
        assert 300 <= sum(len(example.text.tokens) for example in sample) < 320


@pytest.mark.parametrize("sampling", [SamplingConfig("dev"), SamplingConfig("any", 1000)])
def test_split_loader_dev_is_disjoint_from_train(treebank, sampling):
    train, dev = open_loader(treebank).get_training_data(sampling, seed=1)
    assert dev
    assert not any(example in train for example in dev)


def test_split_loader_folds_partition_single_file(treebank):
    loader = open_loader(treebank / "test.conllu")
    all_test_keys = []
    for fold in range(3):
        sampling = SamplingConfig(folds=3, fold=fold)
        test_keys = compute_keys(loader.get_test_data("fold", sampling))
        train, dev = loader.get_training_data(sampling, seed=1)
        assert set(test_keys).isdisjoint(compute_keys(train + dev))
        all_test_keys += test_keys
    assert len(set(all_test_keys)) == len(all_test_keys) == 60
