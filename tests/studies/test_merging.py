"""A study that several requests, or several releases, build in one directory."""

import json
import shutil
from pathlib import Path
from typing import ClassVar

import pytest
from helpers import FORMAT_1_DIRECTORY, SMALL_SETTINGS, make_set_options
from study_helpers import (
    MINIMAL_SETTINGS,
    copy_saved_study,
    get_corpus_names,
    get_states,
    run_study,
    write_corpus,
)

import mojiscope
from mojiscope.chars.features import FeatureRequest
from mojiscope.studies import runner
from mojiscope.tasks.registry import TASKS

pytestmark = pytest.mark.usefixtures("study_environment")

TAGGER = TASKS["tagger"]
SAVED_TAGGER_RUNS = {"849e5cea59194cd6", "bfc159cecfd2fd0a"}


def get_tagger_run_names(study):
    return set(study.to_frame().query("task == 'tagger'")["run"])


def add_tagger_setting(monkeypatch):
    class ExtendedSettings(type(TAGGER.presets["default"])):
        model_config: ClassVar = {"use_attribute_docstrings": False}
        new_setting: int = 7

    presets = {name: ExtendedSettings(**dict(value)) for name, value in TAGGER.presets.items()}
    monkeypatch.setattr(TAGGER, "presets", presets)


def increment_tagger_recipe(monkeypatch):
    monkeypatch.setattr(TAGGER, "recipe", 2)


def change_tagger_preset(monkeypatch):
    changed = TAGGER.presets["default"].apply_overrides({"dropout": 0.25})
    monkeypatch.setattr(TAGGER, "presets", {**TAGGER.presets, "default": changed})


def test_plan_study_saved_before_init():
    shutil.copytree(FORMAT_1_DIRECTORY / "study", "out")
    write_corpus("generated", 0.6, 120)
    options = {"settings": SMALL_SETTINGS["tagger"], "seeds": 2, "benefit": True}
    assert get_states("generated", "out", **options) == ["done"] * 4
    assert len(mojiscope.study("generated", "out", **options).to_frame()) == 6
    assert len(list(Path("out/runs").iterdir())) == 4


def test_study_saved_before_init_adds_corpus():
    shutil.copytree(FORMAT_1_DIRECTORY / "study", "out")
    study = mojiscope.study(write_corpus("new"), "out", settings=SMALL_SETTINGS["tagger"], seeds=1)
    assert get_corpus_names(study) == ["generated", "new"]


@pytest.mark.parametrize("adds_setting", [False, True])
def test_study_saved_adds_seed(monkeypatch, adds_setting):
    spec_path = copy_saved_study("treebank-study")
    if adds_setting:
        add_tagger_setting(monkeypatch)
    assert get_states(spec_path, "out") == ["done"] * 8
    study = mojiscope.study(spec_path, "out", seeds=3, workers=1)
    assert len(list(Path("out/models").glob("*/model.json"))) == 4  # only seed 3 was trained
    assert get_tagger_run_names(study) > SAVED_TAGGER_RUNS
    assert set(study.summary["seeds"]) == {3}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (increment_tagger_recipe, "recipe changed from 1 to 2"),
        (change_tagger_preset, "dropout changed from 0.4 to 0.25"),
    ],
)
def test_study_saved_after_code_change(cli, monkeypatch, change, cause):
    spec_path = copy_saved_study("treebank-study")
    change(monkeypatch)
    assert get_tagger_run_names(mojiscope.report("out")) == SAVED_TAGGER_RUNS

    notice = "will train again toy tagger default (runs: 2), because"
    for options in ["--dry-run"], []:
        log = cli("study", spec_path, "--out", "out", "--seeds", 1, *options).err
        assert cause in log.partition("[1/")[0].partition(notice)[2]
    study = mojiscope.report("out")
    (run_name,) = get_tagger_run_names(study)
    assert run_name not in SAVED_TAGGER_RUNS
    assert set(study.to_frame().query("task == 'parser'")["seed"]) == {1, 2}


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (increment_tagger_recipe, {}),
        (change_tagger_preset, {}),
        (increment_tagger_recipe, {"preset": "paper"}),
    ],
)
def test_study_drops_other_corpora_after_code_change(monkeypatch, change, options):
    run_study(write_corpus("a", 0))
    change(monkeypatch)
    assert get_corpus_names(run_study(write_corpus("b", 1), **options)) == ["b"]


def test_study_after_new_feature_version(cli, monkeypatch):
    settings = {"features": "strokes"}
    run_study([write_corpus("a", 0), write_corpus("b", 1)], settings=settings)
    monkeypatch.setattr(FeatureRequest, "get_version", lambda *arguments: 99)
    assert get_corpus_names(mojiscope.report("out")) == ["a", "b"]
    log = cli(
        "study", "b", "--out", "out", "--dry-run", *make_set_options(MINIMAL_SETTINGS | settings)
    ).err
    assert "will train again b tagger default (runs: 3), because the feature strokes" in log
    assert get_corpus_names(run_study("b", settings=settings)) == ["b"]


def test_plan_saved_chinese_translator():
    assert get_states(copy_saved_study("ja-zh-study"), "out") == ["done"] * 2


def test_study_saved_russian_translator(cli):
    spec_path = copy_saved_study("ja-ru-study")
    assert len(mojiscope.report("out").to_frame()) == 2
    result = cli("study", spec_path, "--out", "out", "--dry-run")
    assert "0 of 2 runs are done" in result.out
    assert "will train again pairs translator default (runs: 2), because the scoring" in result.err

    other_corpus = Path(shutil.copytree("corpora/pairs", "other"))
    for side in "ja", "ru":
        (other_corpus / f"dev.{side}").replace(other_corpus / f"test.{side}")
    Path(spec_path).write_text(Path(spec_path).read_text().replace("corpora/pairs", "other"))
    assert get_corpus_names(mojiscope.study(spec_path, "out", seeds=1)) == ["other"]


def test_study_tokenize_rescores_saved_model(cli):
    command = "study", copy_saved_study("ja-zh-study"), "--out", "new", "--seeds", 1, "--json"
    assert cli(*command).status == 0
    result = cli(*command, "--tokenize", "char")
    assert "will score again pairs translator default (runs: 1)" in result.err
    (record_path,) = Path("new/runs").iterdir()
    first, second = json.loads(record_path.read_text())["tests"].values()
    assert "jieba" in first["plain"]["signature"]
    assert "tok:char" in second["plain"]["signature"]


def test_study_copied_corpus_in_one_request():
    shutil.copytree(write_corpus("a"), "b")
    for path in Path("b").iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert get_corpus_names(run_study(["a", "b"])) == ["a"]


@pytest.mark.parametrize("options", [{}, {"preset": "paper"}, {"tasks": "parser"}])
def test_study_renamed_corpus(options):
    run_study(write_corpus("old"), seeds=2)
    Path("old").rename("new")
    study = run_study("new", **options)
    assert get_corpus_names(study) == ["new"]
    assert set(study.to_frame()["seed"]) == {1, 2}


def test_study_saved_with_renamed_corpus():
    spec_path = Path(copy_saved_study("treebank-study"))
    Path("corpora/toy").rename("corpora/Toy2")
    spec_path.write_text(spec_path.read_text().replace("toy", "Toy2"))
    assert get_corpus_names(mojiscope.study(spec_path, "out")) == ["Toy2"]


def test_report_saved_with_one_corpus_under_two_names():
    copy_saved_study("treebank-study")
    manifest = json.loads(Path("out/study.json").read_text())
    manifest["cells"] += [cell | {"corpus": "Toy"} for cell in manifest["cells"]]
    manifest["corpora"]["Toy"] = manifest["corpora"]["toy"]
    Path("out/study.json").write_text(json.dumps(manifest))
    assert get_corpus_names(mojiscope.report("out")) == ["Toy"]


def test_study_saved_with_scores_on_dev():
    spec_path = Path(copy_saved_study("treebank-study"))
    Path("out/study.json").write_text(Path("out/study.json").read_text().replace('"test"', '"dev"'))
    spec_path.write_text(spec_path.read_text().replace("corpora/toy", str(write_corpus("new"))))
    study = mojiscope.study(spec_path, "out", seeds=1, splits="dev", benefit=False)
    assert get_corpus_names(study) == ["new"]


def test_study_reports_and_drops_earlier_requests(cli):
    run_study(write_corpus("first", 0))
    options = "--seeds", 1, *make_set_options(MINIMAL_SETTINGS)
    command = "study", write_corpus("second", 1), "--out", "out", *options
    notice = "from earlier requests: first (tagger default, seed 1)"
    assert notice in cli(*command, "--json").json["findings"][-1]
    for arguments in command, ["report", "out"], [*command, "--dry-run"]:
        assert notice in " ".join(cli(*arguments).out.split())
    result = cli(*command, "--drop-earlier", "--json").json
    assert {row["corpus"] for row in result["summary"]} == {"second"}
    assert "earlier" not in " ".join(result["findings"])
    assert get_states("first", "out", settings=MINIMAL_SETTINGS, seeds=1, probes="mean") == ["done"]


def test_study_drops_other_variants_of_edited_corpus():
    run_study(write_corpus("a"))
    shutil.copy(write_corpus("other", 1) / "train.conllu", "a")
    assert set(run_study("a", preset="paper").to_frame()["variant"]) == {"paper"}


@pytest.mark.parametrize(
    ("setting", "template", "edited", "expected"),
    [
        ("features", "f.tsv", "f.tsv", ["b"]),
        ("vectors", "f.tsv", "f.tsv", ["b"]),
        ("vectors", "{language}/f.tsv", "a/f.tsv", ["b"]),
        ("vectors", "{language}/f.tsv", "b/f.tsv", ["a", "b"]),
    ],
)
def test_study_input_file_edited_between_requests(setting, template, edited, expected):
    write_corpus("a", 0)
    write_corpus("b", 1)
    for path in "f.tsv", "a/f.tsv", "b/f.tsv":
        Path(path).write_text(". 1\na 2\n")
    run_study("a", settings={setting: template})
    Path(edited).write_text(". 3\na 3\n")
    assert get_corpus_names(run_study("b", settings={setting: template})) == expected


def test_study_corpus_settings_file_edited_between_requests():
    for name, synthesis in ("a", 0), ("b", 1):
        Path("f.vec").write_text(f". {synthesis + 1}\n")
        corpus_settings = {name: {"vectors": "f.vec"}}
        study = run_study(write_corpus(name, synthesis), corpus_settings=corpus_settings)
    assert get_corpus_names(study) == ["b"]


def test_study_file_moved_between_requests():
    write_corpus("one/a", 0)
    write_corpus("one/b", 1)
    Path("one/f.tsv").write_text("a 1\nb 2\n")
    Path("one/first.toml").write_text('corpora = "a"\n[settings]\nfeatures = "f.tsv"')
    run_study("one/first.toml")
    Path("one").rename("two")
    Path("two/second.toml").write_text('corpora = "b"\n[settings]\nfeatures = "f.tsv"')
    assert get_corpus_names(run_study("two/second.toml")) == ["a", "b"]


def test_study_with_concurrent_requests(cli, monkeypatch):
    command = (
        "study",
        write_corpus("a"),
        "--out",
        "out",
        "--seeds",
        2,
        *make_set_options(MINIMAL_SETTINGS),
    )
    results = []

    def run_jobs_after_concurrent_requests(*arguments):
        monkeypatch.setattr("mojiscope.api.study.run_jobs", runner.run_jobs)
        results.append(cli(*command, "--set", "dropout=0"))
        results.append(cli(*command, "--shard", "2/2"))
        return runner.run_jobs(*arguments)

    monkeypatch.setattr("mojiscope.api.study.run_jobs", run_jobs_after_concurrent_requests)
    assert cli(*command, "--shard", "1/2").status == 0
    different_request, other_shard = results
    different_request.assert_user_error("A different study is running")
    assert other_shard.status == 0
    assert set(mojiscope.report("out").to_frame()["seed"]) == {1, 2}
    assert cli(*command, "--set", "dropout=0").status == 0
