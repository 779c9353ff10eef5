"""Run names, which must not change: saved studies are keyed by them."""

from dataclasses import make_dataclass

import pytest
from helpers import (
    FORMAT_1_DIRECTORY,
    RELEASED_PARSER_OVERRIDES,
    write_entity_corpus,
    write_labelled_corpus,
)

import mojiscope
from mojiscope.corpora.examples import Annotation, Example, Text, fingerprint_examples
from mojiscope.tasks.registry import TASKS

GOLDEN_NAMES = {
    "tagger/default": "2c2d6371ec1d0e65",
    "tagger/paper": "26bbcbf0be7b00fe",
    "parser/default": "6af1b86835168420",
    "parser/paper": "8f6148cd19db341b",
    "parser/best": "1cc02cd55ecc0fa3",
    "ner/default": "3c33055a1730564f",
    "classifier/default": "ec79e08787e969d0",
    "pipeline/default": "5822cf529911c6be",
    "pipeline/best": "09754293ad4e615e",
    "translator/default": "0129e1e63ada2f87",
    "translator/transformer": "76cc9ceaf4ad480f",
    "translator/paper": "20cae88a6cbdfaf7",
}


def plan_run_name(task, preset, output_directory, **settings):
    options = {"tasks": [task], "preset": preset, "seeds": 1, "settings": settings}
    corpus = FORMAT_1_DIRECTORY / "corpora/toy"
    if task == "translator":
        corpus = FORMAT_1_DIRECTORY / "corpora/pairs"
        options["pair"] = "ja-zh"
    if task == "ner":
        corpus = write_entity_corpus(corpus, output_directory / "entities")
        output_directory /= "study"
    if task == "classifier":
        corpus = write_labelled_corpus(output_directory / "topics")
        output_directory /= "study"
    (row,) = mojiscope.plan(corpus, output_directory, **options)
    return row["run"]


@pytest.mark.parametrize(
    ("task", "preset"), [(task, preset) for task in TASKS for preset in TASKS[task].presets]
)
def test_run_name_matches_golden_hash(task, preset, tmp_path):
    assert plan_run_name(task, preset, tmp_path) == GOLDEN_NAMES[f"{task}/{preset}"]


def test_run_name_of_released_default_parser(tmp_path):
    name = plan_run_name("parser", "best", tmp_path, **RELEASED_PARSER_OVERRIDES)
    assert name == "31a38f3a042bc47f"


@pytest.mark.parametrize("overrides", [{"tie_embeddings": False}, {"target_size": 128}])
def test_run_name_of_untied_translator_has_later_recipe(overrides, tmp_path, monkeypatch):
    name = plan_run_name("translator", "default", tmp_path, **overrides)
    monkeypatch.setattr(type(TASKS["translator"]), "get_recipe", lambda task, settings: 1)
    assert plan_run_name("translator", "default", tmp_path, **overrides) != name


def test_run_name_includes_added_setting_only_when_changed(tmp_path, monkeypatch):
    preset = TASKS["tagger"].presets["default"]

    class ExtendedSettings(type(preset)):
        added_rate: float = 0

    monkeypatch.setitem(TASKS["tagger"].presets, "default", ExtendedSettings())
    golden_name = GOLDEN_NAMES["tagger/default"]
    assert plan_run_name("tagger", "default", tmp_path) == golden_name
    assert plan_run_name("tagger", "default", tmp_path, added_rate="0") == golden_name
    assert plan_run_name("tagger", "default", tmp_path, added_rate=0.5) != golden_name


def test_run_name_ignores_scoring_settings(tmp_path):
    actual = plan_run_name("translator", "default", tmp_path, tokenize="char")
    assert actual == GOLDEN_NAMES["translator/default"]


def test_fingerprint_ignores_class_name():
    renamed_class = make_dataclass("Renamed", [], bases=(Annotation,), frozen=True)
    original = Example(Text(["é"]), Annotation({"tags": ["3c33055a1730564f"]}))
    renamed = Example(Text(["é"]), renamed_class({"tags": ["3c33055a1730564f"]}))
    assert fingerprint_examples([renamed]) == fingerprint_examples([original])
