"""Damaged files, private data and a user's own files in a study's directory."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from study_helpers import (
    copy_saved_study,
    get_states,
    run_study,
    write_corpus,
)

pytestmark = pytest.mark.usefixtures("study_environment")

RECORD_PATH = Path("out/runs/849e5cea59194cd6.json")


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text[:500],
        lambda text: text.replace('"counts":"', '"counts":"AAAA'),
    ],
    ids=["empty", "truncated", "counts"],
)
def test_study_damaged_record(cli, damage):
    spec_path = copy_saved_study("treebank-study")
    RECORD_PATH.write_text(damage(RECORD_PATH.read_text()))
    assert "have not finished: 1" in " ".join(cli("report", "out", "--json").json["findings"])
    log = cli("study", spec_path, "--out", "out").err
    assert "(runs: 1), because the record in runs/ is damaged" in log
    assert get_states(spec_path, "out") == ["done"] * 8


def test_study_record_of_newer_format(cli):
    spec_path = copy_saved_study("treebank-study")
    RECORD_PATH.write_text(RECORD_PATH.read_text().replace('"format":1', '"format":99'))
    cli("report", "out").assert_user_error("newer mojiscope")
    cli("study", spec_path, "--out", "out").assert_user_error("newer mojiscope")


def test_study_damaged_model():
    run_study(write_corpus("a"))
    next(Path("out").glob("models/*/weights-*")).write_bytes(b"")
    assert set(run_study("a", probes="swap").to_frame()["probe"]) == {"mean", "swap"}


def test_study_manifest_has_no_path_or_text(tmp_path):
    root = tmp_path / "private, secret files"
    write_corpus(root / "good")
    (write_corpus(root / "broken", 1) / "train.conllu").write_text("confidential\tsentence\n")
    (root / "v.vec").write_text(". 1\n")
    run_study([root / "good", root / "broken"], min_words=1, settings={"vectors": root / "v.vec"})
    assert list(json.loads(Path("out/study.json").read_text())["skipped"]) == ["broken"]
    for path in Path("out/study.json"), *Path("out/runs").iterdir():
        for word in "private", "secret", "confidential", "train.conllu", tmp_path.name:
            assert word not in path.read_text()


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_study_existing_gitignore():
    Path("out").mkdir()
    Path("out/.gitignore").write_text("existing")
    for _ in range(2):
        run_study(write_corpus("a"))
    for path in "existing", "report.html", "failures/run.txt", "tables/left-out.md":
        Path("out", path).parent.mkdir(exist_ok=True)
        Path("out", path).touch()
    subprocess.run(["git", "init", "-q", "out"], check=True)
    listing = subprocess.check_output(["git", "-C", "out", "ls-files", "-o", "--exclude-standard"])
    unignored_names = {line.split(b"/")[0] for line in listing.split()}
    assert unignored_names == {b".gitignore", b"runs", b"study.json"}
    assert Path("out/.gitignore").read_text().count("report.html") == 1


@pytest.mark.parametrize("name", ["generated/mixed/train.conllu", "generated/ja-zh/test.ja"])
def test_demo_existing_file(cli, monkeypatch, name):
    monkeypatch.setattr("mojiscope.api.demo.study", pytest.fail)
    path = Path("out", name)
    path.parent.mkdir(parents=True)
    path.write_text("existing")
    cli("demo", "--out", "out").assert_user_error(path.name)
    assert path.read_text() == "existing"


def test_demo_existing_study(cli, monkeypatch):
    monkeypatch.setattr("mojiscope.api.demo.study", pytest.fail)
    copy_saved_study("treebank-study")
    cli("demo", "--out", "out").assert_user_error("holds another study")


def test_study_existing_report_file(cli):
    Path("results.tsv").write_text("existing")
    cli("study", write_corpus("a"), "--out", ".").assert_user_error("would replace", "results.tsv")
