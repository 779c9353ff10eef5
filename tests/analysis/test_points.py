"""How `correlate` reduces a user's table to independent points."""

import json
from importlib.resources import files

import pytest
from scipy import stats

import mojiscope

POINTS = [
    ("hu", 6.2, 41),
    ("vi", 4.4, 22),
    ("ta", 7.9, 42),
    ("lv", 5.8, 25),
    ("fi", 7.3, 48),
    ("en", 4.3, 9),
]
_, X_VALUES, Y_VALUES = zip(*POINTS, strict=True)
EXPECTED_PEARSON = pytest.approx(stats.pearsonr(X_VALUES, Y_VALUES).statistic)
SEED_ROWS = [(name, seed, x, y + seed) for name, x, y in POINTS for seed in (1, 2, 3)]


@pytest.fixture
def correlate(cli, tmp_path):
    def run_command(header, rows, *options):
        lines = ["\t".join(map(str, row)) for row in [header.split(","), *rows]]
        path = tmp_path / "table.tsv"
        path.write_text("\n".join(lines) + "\n")
        return cli("correlate", path, "--x", "x", "--y", "y", *options)

    return run_command


def assert_six_points(result, excluded_names=()):
    assert (result.json["n"], result.json["pearson"]) == (6, EXPECTED_PEARSON)
    assert [row["name"] for row in result.json["left_out"]] == list(excluded_names)


@pytest.mark.parametrize("column", ["lang", "Language name", "ISO 639-1", "treebank", "Sprache"])
def test_correlate_language_column_names(correlate, column):
    assert_six_points(correlate(f"{column},seed,x,y", SEED_ROWS, "--json"))


@pytest.mark.parametrize("merged_columns", [{0}, {0, 2}], ids=["language", "language and x"])
@pytest.mark.parametrize("replicate_column", ["seed", "no."])
def test_correlate_merged_cells(correlate, merged_columns, replicate_column):
    rows = [
        ["" if index in merged_columns and row[1] > 1 else cell for index, cell in enumerate(row)]
        for row in SEED_ROWS
    ]
    result = correlate(f"language,{replicate_column},x,y", rows, "--json")
    assert_six_points(result)
    assert result.json["row_count"] == 18


def test_correlate_merged_filter_column(correlate):
    rows = [("" if index else "tagger", *point) for index, point in enumerate(POINTS)]
    rows += [("" if index else "parser", name, x, 1) for index, (name, x, _) in enumerate(POINTS)]
    assert_six_points(correlate("task,language,x,y", rows, "--where", "task=tagger", "--json"))


@pytest.mark.parametrize("replicate_column", ["seed", "no."])
def test_correlate_unknown_unit(correlate, replicate_column):
    header = f"site,{replicate_column},x,y"
    rows = [(f"site {name}!", *rest) for name, *rest in SEED_ROWS]
    correlate(header, rows).assert_user_error("table.tsv", "Which column names the unit?", "--unit")
    correlate(header, rows, "--unit", "sight").assert_user_error("Unknown --unit", "site")
    assert_six_points(correlate(header, rows, "--unit", "site", "--json"))
    assert "over 6 units" in correlate(header, rows, "--unit", "site").out
    assert "over 18 rows" in correlate(header, rows, "--unit", "row").out


def test_correlate_rows_without_names(correlate):
    output = correlate("x,y", [point[1:] for point in POINTS]).out
    assert "over 6 rows" in output
    assert "language" not in output


def test_correlate_language_spellings(correlate):
    spellings = ["Hungarian", "VI", "tam", "latvian", "fi_tdt", "UD_English-EWT"]
    rows = [(name, *point[1:]) for name, point in zip(spellings, POINTS, strict=True)]
    assert_six_points(correlate("language,x,y", POINTS + rows, "--json"))


def test_correlate_code_joins_names(correlate):
    rows = [(name, *point) for point in POINTS for name in (f"{point[0]}ish", f"{point[0]}ese", "")]
    assert_six_points(correlate("language,code,x,y", rows, "--json"))


@pytest.mark.parametrize("index", [0, 3, 6])
@pytest.mark.parametrize("label", ["Avg.", "Macro-avg", "Mean (all)", "All", "平均値", "Ø"])
def test_correlate_summary_row(correlate, label, index):
    rows = [*POINTS[:index], (label, 5.98, 31.2), *POINTS[index:]]
    assert_six_points(correlate("language,x,y", rows, "--json"), [label])


def test_correlate_ambiguous_summary_labels(correlate):
    rows = [("mean", name.replace("hu", "sd"), x, y) for name, x, y in POINTS]
    rows += [("mean", "Mean", 6, 31), ("mean", "SD", 1, 14)]
    assert_six_points(correlate("probe,language,x,y", rows, "--json"), ["Mean", "SD"])


def test_correlate_missing_values(correlate):
    rows = [*POINTS, ("ja", 1.7, "NaN"), ("zh", "", 30), ("", 6, 31)]
    result = correlate("language,x,y", rows, "--json")
    assert_six_points(result, ["ja", "zh", ""])
    assert result.json["left_out"][0] == {"line": 8, "name": "ja", "reason": "no value in y"}
    assert "9  zh    no value in x" in correlate("language,x,y", rows).out


@pytest.mark.parametrize("column", ["metric", "Modell"])
def test_correlate_mixed_measures(correlate, column):
    rows = [(name, "UPOS", x, y) for name, x, y in POINTS]
    rows += [(name, "LAS", x, 1) for name, x, _ in POINTS]
    header = f"language,{column},x,y"
    correlate(header, rows).assert_user_error(f"--where {column.lower()}=LAS")
    assert_six_points(correlate(header, rows, "--where", f"{column}=UPOS", "--json"))


def test_correlate_repeated_filter(correlate):
    arguments = "language,seed,x,y", SEED_ROWS, "--where", "seed=1"
    assert_six_points(correlate(*arguments, "--where", "seed=1", "--json"))
    correlate(*arguments, "--where", "Seed=2").assert_user_error("Seed twice", "both 1 and 2")


def test_correlate_branch_coverage(correlate):
    rows = [*POINTS, ("Maltese", 5, 30), ("wo", 4, 20), ("Klingon", 6, 33)]
    branches = correlate("language,x,y", rows, "--json").json["without_branch"]
    assert {"Semitic", "Atlantic"} <= branches.keys()
    output = correlate("language,x,y", rows, "--rho", "0").out
    assert "any one branch does not" not in output
    assert "covers 8 of 9 languages: no branch is known for Klingon" in output


def test_correlate_branch_too_large_to_omit(correlate):
    codes = ["de", "en", "nl", "sv", "da", "fi"]
    rows = [(code, *point[1:]) for code, point in zip(codes, POINTS, strict=True)]
    assert "No correlation can be computed without Germanic" in correlate("code,x,y", rows).out


def test_correlate_control_characters(correlate):
    rows = [*POINTS, ("a\x1b[2J", 3, 90)]
    output = correlate("language,x,y", rows).out
    assert "\x1b" not in output
    assert r"a\x1b[2J" in output


def test_families_cover_ud_validator_languages(tmp_path):
    codes = json.loads((files("udtools") / "data/data.json").read_bytes())["auxiliaries"]
    rows = [f"{code},{index},{index % 7}\n" for index, code in enumerate(codes)]
    path = tmp_path / "table.csv"
    path.write_text("code,x,y\n" + "".join(rows))
    result = mojiscope.correlate(path, "x", "y")
    assert result.n == len(codes)
    assert result.trend.unknown_branch == []
