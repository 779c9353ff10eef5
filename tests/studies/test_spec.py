"""Study files, and the precedence of options over them."""

from pathlib import Path

import pytest
from helpers import REPOSITORY_ROOT, make_conllu
from study_helpers import get_run_names, write_corpus

import mojiscope
from mojiscope.errors import UserError
from mojiscope.studies.spec import StudySpec
from mojiscope.tasks.registry import TASKS

pytestmark = pytest.mark.usefixtures("study_environment")

SHIPPED_STUDY_FILES = sorted(REPOSITORY_ROOT.glob("studies/*.toml"))


def write_spec(text=""):
    Path("study.toml").write_text(f'corpora = "{write_corpus("a")}"\n{text}')
    return "study.toml"


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--train-split", "dev", "--split", "dev"], "Test data never trains"),
        (["--split", "train"], "Test data never trains"),
        (["--folds", 2, "--train-split", "dev"], "cannot go with train_split"),
        (["--spaced"], "spaced is for the translator"),
        (["--task", "tagger", "--pair", "ja-zh"], "pair is for the translator"),
        (["--pair", "ja-zh", "--min-words", 5], "min_words is for treebanks"),
        (["--benefit", "--set", "chars=false"], "Name a channel for benefit"),
        (["--preset", "default", "--set", "preset=paper"], "preset is given twice"),
        (["--tokenize", "char", "--set", "tokenize=13a"], "tokenize is given twice"),
    ],
)
def test_study_contradictory_options(cli, options, phrase):
    cli("study", write_corpus("a"), "--out", "out", "--dry-run", *options).assert_user_error(phrase)


@pytest.mark.parametrize("table", ["settings", "corpus_settings.a"])
def test_study_preset_option_overrides_file(table):
    spec_path = write_spec(f'[{table}]\npreset = "paper"')
    assert (
        get_run_names(spec_path, preset="default") == get_run_names("a") != get_run_names(spec_path)
    )


def test_study_preset_option_contradicts_variant():
    with pytest.raises(UserError, match="variant x has the preset paper"):
        get_run_names(write_spec('[variants.x]\npreset = "paper"'), preset="default")


def test_study_epochs_overrides_updates():
    spec_path = write_spec("[settings]\nupdates = 5")
    expected = get_run_names("a", settings={"epochs": 2})
    assert get_run_names(spec_path, settings={"epochs": 2}) == expected
    assert (
        get_run_names(write_spec("[settings]\nupdates = 5\n[variants.x]\nepochs = 2")) == expected
    )


def test_train_epochs_overrides_config_updates():
    Path("config.toml").write_text("updates = 1")
    model = mojiscope.train("tagger", write_corpus("a"), config="config.toml", epochs=2, threads=1)
    assert len(model.training.history) == 2


def test_study_encoding_option_overrides_file(cli):
    command = "study", write_spec('encoding = "latin-1"'), "--out", "out", "--seeds", 1
    train_path = Path("a/train.conllu")
    train_path.write_text(train_path.read_text() + make_conllu(["é"], upos=["X"]))
    (row,) = cli(*command, "--encoding", "utf-8", "--dry-run", "--json").json
    assert [row["run"]] == get_run_names("a")


def test_study_setting_given_twice():
    with pytest.raises(UserError, match="char_size is given twice"):
        get_run_names(write_corpus("a"), settings={"char-size": 8, "char_size": 9})


def test_study_hyphenated_key_in_file():
    spec_path = write_spec('tasks = ["tagger", "parser"]\n[settings]\nmlp-size = 8\nchar-size = 9')
    expected = get_run_names(
        "a", tasks=["tagger", "parser"], settings={"mlp_size": 8, "char_size": 7}
    )
    assert get_run_names(spec_path, settings={"char_size": 7}) == expected


def test_spec_caller_settings_override_variants_and_keep_relative_paths(tmp_path):
    (tmp_path / "encoder").mkdir()
    spec_path = tmp_path / "study.toml"
    spec_path.write_text(
        'corpora = "a"\n[variants.b]\nepochs = 9\nfeatures = "f.tsv"\nencoder = "encoder"'
    )
    spec = StudySpec.read(spec_path, {"settings": {"epochs": "1", "vectors": "{language}.vec"}})
    settings = spec.resolve_settings(TASKS["tagger"], "b", "a", "hu")
    assert (settings.epochs, settings.vectors) == (1, "hu.vec")
    assert settings.features == (str(tmp_path / "f.tsv"),)
    assert settings.encoder == str(tmp_path / "encoder")


@pytest.mark.parametrize("path", SHIPPED_STUDY_FILES, ids=lambda path: path.name)
def test_spec_shipped_file_has_distinct_valid_variants(path):
    spec = StudySpec.read(path, {})
    for task in spec.get_tasks():
        all_settings = [
            spec.resolve_settings(task, variant, "hu", "hu") for variant in spec.get_variants()
        ]
        assert len(set(map(repr, all_settings))) == len(all_settings)
