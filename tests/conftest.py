import io
import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from helpers import SMALL_SETTINGS, write_entity_corpus, write_labelled_corpus
from hypothesis import settings
from study_helpers import use_local_executor

import mojiscope
from mojiscope.cli.main import run
from mojiscope.corpora import synthetic
from mojiscope.reports import figures

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _isolate_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOJISCOPE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.delenv("MOJISCOPE_UD", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def _run_jobs_in_process():
    """Spare each study the start-up of a worker. `start_command` still uses real ones."""
    with use_local_executor():
        yield


@pytest.fixture(scope="session", autouse=True)
def _skip_figures():
    """Spare each report the rendering of its figures. The fixture `rendered_figures` undoes it."""
    paper_figure = figures.PaperFigure(b"pdf", b"png", "column", figures.MAX_PANEL_COUNT)
    screen_panel = figures.ScreenPanel("", "", [])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mojiscope.reports.files.render_paper_figure", lambda *_: paper_figure)
        patch.setattr("mojiscope.reports.page.render_screen_panel", lambda _: screen_panel)
        yield


@pytest.fixture(scope="session")
def data():
    if not (directory := os.environ.get("MOJISCOPE_TEST_DATA")):
        pytest.skip("needs real corpora: set MOJISCOPE_TEST_DATA")
    return Path(directory)


@pytest.fixture(scope="session")
def treebank(tmp_path_factory):
    return synthetic.write_treebank(tmp_path_factory.mktemp("corpora") / "toy", 0.6, 120)


@pytest.fixture
def treebank_copy(treebank, tmp_path):
    return Path(shutil.copytree(treebank, tmp_path / "toy"))


@pytest.fixture(scope="session")
def parallel(tmp_path_factory):
    return synthetic.write_parallel(tmp_path_factory.mktemp("corpora") / "pairs", 1500)


@pytest.fixture(scope="session")
def entity_corpus(treebank, tmp_path_factory):
    return write_entity_corpus(treebank, tmp_path_factory.mktemp("corpora") / "entities")


@pytest.fixture(scope="session")
def labelled_corpus(tmp_path_factory):
    return write_labelled_corpus(tmp_path_factory.mktemp("corpora") / "topics")


@pytest.fixture(scope="session")
def corpus_options(treebank, parallel, entity_corpus, labelled_corpus):
    """Return each task's corpus, as keywords of `train`."""
    words = {"corpus": treebank}
    return {
        "tagger": words,
        "parser": words,
        "pipeline": words,
        "translator": {"corpus": parallel, "pair": "ja-zh"},
        "ner": {"corpus": entity_corpus},
        "classifier": {"corpus": labelled_corpus},
    }


@pytest.fixture(scope="session")
def get_model_directory(tmp_path_factory, corpus_options):
    """Return a function from a task to the directory of its small model, trained on first use."""
    root = tmp_path_factory.mktemp("models")

    def get_directory(task):
        if not (root / task).exists():
            mojiscope.train(
                task, out=root / task, threads=1, **corpus_options[task], **SMALL_SETTINGS[task]
            )
        return root / task

    return get_directory


@dataclass
class CommandResult:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def assert_user_error(self, *phrases):
        """Assert exit status 2, and a last message that contains all `phrases`."""
        assert self.status == 2, self
        for phrase in phrases:
            assert phrase in self.err.splitlines()[-1]


@pytest.fixture
def cli(capsysbinary, monkeypatch):
    """Return a function that runs a command in this process."""

    def run_command(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin))))
        capsysbinary.readouterr()
        status = run(list(map(str, arguments)))
        return CommandResult(status, *(stream.decode() for stream in capsysbinary.readouterr()))

    return run_command
