"""Validation and planning of a study, before any training."""

import pytest
from study_helpers import write_corpus

from mojiscope.studies import run_loader
from mojiscope.studies.directory import StudyDirectory
from mojiscope.studies.plan import make_plan
from mojiscope.studies.spec import StudySpec


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--probe", "swop"], "Unknown probe"),
        (["--channel", "vectors"], "no channel"),
        (["--channel", "word", "--probe", "suffix"], "suffix"),
        (["--preset", "best"], "tagger preset"),
        (["--set", "mlp_size=3"], "Unknown setting"),
        (["--split", "general"], "no general split"),
        (["--train-words", 99999], "fewer than 99,999"),
        (["--train-split", "test"], "Test data never trains"),
        (["--seeds", 0], "seeds"),
        (["--shard", "3/2"], "--shard 3/2 is not I/N"),
        (["--workers", 0], "at least 1"),
        (["--device", "cuda:99"], "cuda:99"),
    ],
)
def test_study_invalid_option_fails_before_training(cli, treebank, tmp_path, options, phrase):
    cli("study", treebank, "--out", tmp_path / "out", *options).assert_user_error(phrase)
    assert not (tmp_path / "out").exists()


def test_plan_checks_vectors_of_each_corpus(cli, treebank_copy, tmp_path):
    write_corpus(tmp_path / "other", synthesis=0)
    (tmp_path / "toy.vec").write_text(". 1 2\n")
    spec_path = tmp_path / "study.toml"
    spec_path.write_text(
        'corpora = ["toy", "other"]\ntasks = ["tagger", "parser"]\nseeds = 1\n'
        '[settings]\nvectors = "{corpus}.vec"\nmlp_size = 8\n'
    )
    command = "study", spec_path, "--out", tmp_path / "out", "--dry-run", "--json"
    cli(*command).assert_user_error("other.vec does not exist")

    (tmp_path / "special.vec").write_text(". one two\n")
    corpus_settings = '[corpus_settings.other]\nvectors = "special.vec"\n'
    spec_path.write_text(spec_path.read_text() + corpus_settings)
    cli(*command).assert_user_error("special.vec, line 1")

    (tmp_path / "special.vec").write_text(". 1\n")
    labels = [row["label"].split(" default")[0] for row in cli(*command).json]
    assert labels == ["toy parser", "toy tagger", "other parser", "other tagger"]


def test_plan_parsers_with_and_without_tags_share_test_set(treebank, tmp_path):
    variants = {"with": {}, "without": {"tags": False}}
    spec = StudySpec(corpora=[treebank], tasks=["parser"], seeds=1, variants=variants)
    first, second = make_plan(spec, StudyDirectory(tmp_path)).manifest.cells
    assert first.tests == second.tests


def test_plan_hashes_examples_once_for_all_seeds(monkeypatch, treebank, tmp_path):
    fingerprint_examples = run_loader.fingerprint_examples
    hashed_sizes = []

    def record_call(examples):
        hashed_sizes.append(len(examples))
        return fingerprint_examples(examples)

    monkeypatch.setattr(run_loader, "fingerprint_examples", record_call)
    spec = StudySpec(corpora=[treebank], seeds=3, benefit=True)
    assert len(make_plan(spec, StudyDirectory(tmp_path)).jobs) == 6
    assert hashed_sizes == [120, 60]


def test_plan_min_words_selects_largest_treebank_per_language(cli, tmp_path):
    release_directory = tmp_path / "release"
    sentence_counts = {"aa_big": 40, "aa_small": 30, "bb_tiny": 4, "cc_untrained": 40}
    for name, sentence_count in sentence_counts.items():
        directory = write_corpus(release_directory / name, sentence_count=sentence_count)
        for path in list(directory.iterdir()):
            path.rename(path.with_name(f"{name}-ud-{path.name}"))
    (release_directory / "cc_untrained/cc_untrained-ud-train.conllu").unlink()
    options = "--min-words", 200, "--seeds", 1, "--dry-run", "--json"
    result = cli("study", release_directory, "--out", tmp_path, *options)
    assert [row["label"].split()[0] for row in result.json] == ["aa_big"]
    for cause in "is a larger treebank", "fewer than 200", "no train split":
        assert cause in result.err
