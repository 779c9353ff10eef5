"""Tasks, probes, features and metrics that another package provides through entry points."""

import os
import shutil
import subprocess
import tomllib
from random import Random

import pytest
from helpers import (
    COMMAND,
    REPOSITORY_ROOT,
    SMALL_SETTINGS,
    get_column,
    make_conllu,
    make_set_options,
)

import mojiscope
from mojiscope.chars.registry import FEATURES
from mojiscope.inference.device import DeviceConfig
from mojiscope.metrics.registry import METRICS
from mojiscope.probing.probes import PROBES
from mojiscope.studies.worker import run_job
from mojiscope.tasks.registry import TASKS

PACKAGE_DIRECTORY = REPOSITORY_ROOT / "tests" / "plugin_package"
SETTINGS = SMALL_SETTINGS["tagger"] | {"features": "letter_class", "metric": "exact-match"}
IMPORTED_PROBE = "example_plugin.probes:keep_spelling"
SUFFIX_TAGS = {"ka": ("NOUN", "SG"), "ki": ("NOUN", "PL"), "ku": ("VERB", "PAST")}


def install_plugin(site_directory, upgraded_kind=None):
    """Install the package in `site_directory`, with metadata from its pyproject.toml.

    The entry point of `upgraded_kind` is moved to a second distribution, with version 2.0.
    """
    shutil.copytree(PACKAGE_DIRECTORY / "example_plugin", site_directory / "example_plugin")
    project = tomllib.loads((PACKAGE_DIRECTORY / "pyproject.toml").read_text())["project"]
    groups = project["entry-points"]
    if upgraded_kind:
        group = f"mojiscope.{upgraded_kind}"
        write_dist_info(site_directory, "upgraded", "2.0", {group: groups.pop(group)})
    write_dist_info(site_directory, project["name"], project["version"], groups)
    return site_directory


def write_dist_info(site_directory, name, version, groups):
    directory = site_directory / f"{name.replace('-', '_')}-{version}.dist-info"
    directory.mkdir()
    (directory / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    )
    lines = []
    for group, entry_points in groups.items():
        lines.append(f"[{group}]")
        lines += [f"{key} = {target}" for key, target in entry_points.items()]
    (directory / "entry_points.txt").write_text("\n".join(lines))


def clear_registry_caches():
    for registry in TASKS, PROBES, FEATURES, METRICS:
        vars(registry).pop("_entry_points", None)
        registry._loaded.clear()


@pytest.fixture
def activate_plugin(tmp_path, monkeypatch):
    """A function that installs the package for this process, until the test ends."""

    def activate(upgraded_kind=None):
        monkeypatch.syspath_prepend(install_plugin(tmp_path / "site", upgraded_kind))
        clear_registry_caches()

    yield activate
    clear_registry_caches()


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """A treebank in which the last vowel of a word determines its UPOS and XPOS."""
    directory = tmp_path_factory.mktemp("suffixes")
    rng = Random(0)
    for split, sentence_count in ("train", 100), ("dev", 20), ("test", 30):
        sentences = []
        for _ in range(sentence_count):
            suffixes = rng.choices(list(SUFFIX_TAGS), k=4)
            words = ["".join(rng.choices("bdglmnprst", k=4)) + suffix for suffix in suffixes]
            upos, xpos = zip(*map(SUFFIX_TAGS.get, suffixes), strict=True)
            sentences.append(make_conllu(words, upos=upos, xpos=xpos))
        (directory / f"{split}.conllu").write_text("".join(sentences))
    return directory


def make_study_arguments(corpus, output_directory, seed_count=2):
    return [
        *("study", corpus, "--out", output_directory, "--seeds", seed_count, "--json"),
        *("--task", "joint", "--probe", "mask-vowels", "--probe", IMPORTED_PROBE),
        *make_set_options(SETTINGS),
    ]


def run_study(site_directory, arguments):
    """Run a study in a new process that has `site_directory` on its path."""
    python_path = [str(site_directory), *filter(None, [os.environ.get("PYTHONPATH")])]
    process = subprocess.run(
        [*COMMAND, *map(str, arguments), "--workers", "2"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(python_path)},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr


@pytest.fixture(scope="module")
def study_directory(tmp_path_factory, corpus):
    directory = tmp_path_factory.mktemp("study")
    site_directory = install_plugin(tmp_path_factory.mktemp("site"))
    run_study(site_directory, make_study_arguments(corpus, directory))
    return directory


def test_study_uses_all_plugin_kinds(activate_plugin, study_directory, monkeypatch):
    activate_plugin()
    monkeypatch.setattr("mojiscope.api.study.write_report", lambda analysis: None)
    summary = mojiscope.report(study_directory).summary.set_index("probe")
    assert set(summary.index) == {"mask-vowels", IMPORTED_PROBE}
    assert set(summary["task"]) == {"joint"}
    assert set(summary["metric"]) == {"exact-match"}
    assert set(summary["seeds"]) == {2}
    assert summary["score"].min() > 90
    assert summary.loc["mask-vowels", "influence"] > 50
    assert summary.loc[IMPORTED_PROBE, "influence"] == 0


def test_plugin_task_predicts_both_columns(activate_plugin, study_directory, cli):
    activate_plugin()
    model_directory = next(study_directory.rglob("model.json")).parent
    assert "letter_class" in mojiscope.load(model_directory).signature
    output = cli("predict", model_directory, "--confidence", stdin=b"blmpki drstku").out
    assert get_column(output, 3) == ["NOUN", "VERB"]
    assert get_column(output, 4) == ["PL", "PAST"]
    assert "TagProb=" in output
    assert "XposProb=" in output


def test_help_lists_plugins(activate_plugin, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    assert "joint" not in cli("study", "--help").out
    activate_plugin()
    study_help = cli("study", "--help").out
    for name in "joint", "brief", "mask-vowels", "exact-match":
        assert name in study_help
    assert "letter_class" in cli("features", "--help").out


@pytest.mark.parametrize(
    ("upgraded_kind", "done_count"),
    [(None, 2), ("tasks", 0), ("probes", 0), ("features", 0), ("metrics", 0)],
)
def test_plan_repeats_work_after_upgrade(
    activate_plugin, cli, corpus, study_directory, upgraded_kind, done_count
):
    activate_plugin(upgraded_kind)
    runs = cli(*make_study_arguments(corpus, study_directory), "--dry-run").json
    assert len(runs) == 2
    assert [run["state"] for run in runs].count("done") == done_count


@pytest.mark.parametrize("upgraded_kind", ["tasks", "probes", "features", "metrics"])
def test_study_never_pools_plugin_versions(
    activate_plugin, cli, corpus, study_directory, tmp_path, monkeypatch, upgraded_kind
):
    def run_jobs_in_process(jobs, directory, executor):
        for job in jobs:
            run_job(job, directory, DeviceConfig("cpu", 1))
        return {}

    activate_plugin(upgraded_kind)
    monkeypatch.setattr("mojiscope.api.study.run_jobs", run_jobs_in_process)
    monkeypatch.setattr("mojiscope.api.study.write_report", lambda analysis: None)
    directory = shutil.copytree(study_directory, tmp_path / "study")
    summary = cli(*make_study_arguments(corpus, directory, seed_count=1)).json["summary"]
    probe = "mask-vowels@2.0" if upgraded_kind == "probes" else "mask-vowels"
    # Only seed 1 was repeated, so a row with both seeds would mix the two versions.
    assert [row["seeds"] for row in summary if row["probe"] == probe] == [1]


def test_model_with_plugin_feature_loads_without_plugin(
    activate_plugin, corpus, tmp_path, monkeypatch
):
    activate_plugin()
    settings = SMALL_SETTINGS["tagger"] | {"features": "letter_class", "updates": 3}
    trained = mojiscope.train("tagger", corpus, out=tmp_path / "model", settings=settings)
    (expected,) = trained.annotate(["blmpki zzyku"])
    monkeypatch.undo()
    clear_registry_caches()
    assert "letter_class" not in FEATURES
    loaded = mojiscope.load(tmp_path / "model")
    (actual,) = loaded.annotate(["blmpki zzyku"])
    assert "letter_class" in loaded.signature
    assert actual.tag_confidence == expected.tag_confidence
