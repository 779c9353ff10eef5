"""The commands, examples and links in the documentation."""

import json
import re
import runpy
import shlex
import shutil
import sys

import pytest
import typer
from helpers import REPOSITORY_ROOT, SMALL_SETTINGS, make_set_options

from mojiscope.cli.main import app
from mojiscope.corpora import synthetic

PAGES = [
    REPOSITORY_ROOT / "README.md",
    REPOSITORY_ROOT / "CONTRIBUTING.md",
    REPOSITORY_ROOT / "CHANGELOG.md",
    *sorted(REPOSITORY_ROOT.glob("docs/**/*.md")),
]


def test_readme_commands_succeed(cli, parallel, tmp_path, monkeypatch):
    """Run on generated corpora of the same names, with small models."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MOJISCOPE_UD", str(tmp_path / "ud"))
    for index, code in enumerate(["hu", "vi", "ta", "lv"]):
        synthetic.write_treebank(tmp_path / "ud" / code, index / 3, 20)
    monkeypatch.setenv("MOJISCOPE_OPUS", str(tmp_path / "opus"))
    shutil.copytree(parallel, tmp_path / "opus/ALT/ja-zh-1000000")
    lines = re.findall(r"^(?:echo '(.*)' \| )?mojiscope (.*)", PAGES[0].read_text(), re.MULTILINE)
    assert len(lines) >= 6
    for stdin_text, line in lines:
        name, *arguments = shlex.split(line, comments=True)
        if name in ("train", "study"):
            settings = SMALL_SETTINGS[arguments[0] if name == "train" else "tagger"] | {"epochs": 1}
            settings.pop("features", None)  # the command sets it
            arguments += make_set_options(settings)
        result = cli(name, *arguments, stdin=stdin_text.encode())
        assert result.status == 0, line
        assert result.out or name == "train"


@pytest.mark.parametrize(
    ("name", "expected_text"),
    [
        ("first_study", "Report: first-study"),
        ("own_model", "By known"),
        ("own_probe", "no_vowels"),
        ("own_feature", "Influence of base"),
    ],
)
def test_example_prints_result(tmp_path, monkeypatch, capsys, name, expected_text):
    monkeypatch.chdir(tmp_path)
    treebank = synthetic.write_treebank(tmp_path / "treebank", 0.6, 12)
    monkeypatch.setattr(sys, "argv", [name, str(treebank)])
    runpy.run_path(REPOSITORY_ROOT / "examples" / f"{name}.py")
    assert expected_text in capsys.readouterr().out


def test_notebook_plots_noise_curves():
    notebook = json.loads((REPOSITORY_ROOT / "examples/dataframe_to_plot.ipynb").read_text())
    namespace = {}
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), namespace)
    namespace["plt"].close("all")
    lines = namespace["axes"].get_lines()
    assert [line.get_label() for line in lines] == ["double", "drop", "shuffle-interior"]
    scores = lines[-1].get_ydata()
    assert scores[0] > 90 > scores[-1]


def get_page_id(page):
    return str(page.relative_to(REPOSITORY_ROOT))


def list_anchors(page):
    """Return the anchors that GitHub gives the headings of `page`."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def list_broken_links(page):
    """Return the relative links of `page` whose file or anchor does not exist."""
    broken_links = []
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', page.read_text()):
        relative_path, _, anchor = link.partition("#")
        target = page.parent / relative_path if relative_path else page
        if not target.exists() or (anchor and anchor not in list_anchors(target)):
            broken_links.append(link)
    return broken_links


def test_list_broken_links_finds_missing_files_and_anchors(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A model's `results.tsv`\n```sh\n# comment\n```\n"
        "[a](#a-models-resultstsv) [b](page.md#a-models-resultstsv) [c](https://example.org/#c)\n"
        '[d](#comment) [e](page.md#other) <img src="missing.png">'
    )
    assert list_broken_links(page) == ["#comment", "page.md#other", "missing.png"]


@pytest.mark.parametrize("page", PAGES, ids=get_page_id)
def test_page_links_resolve(page):
    assert list_broken_links(page) == []


def test_page_commands_use_existing_options():
    commands = typer.main.get_command(app).commands
    for page in PAGES:
        text = page.read_text().replace("\\\n", " ")
        for name, arguments in re.findall(
            r"(?:^|[`']|\| )mojiscope ([a-z]+) ([^`\n]*)", text, re.M
        ):
            assert name in commands, f"{page.name}: {name}"
            known_options = {*parameter.opts for parameter in commands[name].params}
            options = set(re.findall(r"--[a-z-]+", arguments))
            assert options <= known_options, f"{page.name}: {name} {arguments}"


def test_settings_page_matches_generator():
    script = runpy.run_path(REPOSITORY_ROOT / "scripts/write_settings_page.py")
    assert script["PAGE"].read_text() == script["page"]()
