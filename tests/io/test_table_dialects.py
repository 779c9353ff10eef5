"""Reading tables in the dialects and number formats of spreadsheet programs."""

import pytest

import mojiscope
from mojiscope.io.tables import Table, write_tsv


@pytest.mark.parametrize(
    "text",
    [
        "code\tx\na\t1.5\nb\t57.02\n",
        "code,x\na,1.5\nb,57.02\n",
        'code,x\na,"1,5"\nb,"57,02"\n',
        "CODE;X\r\na;1,5\r\n;\r\nb;57,02 %\r\n",
        "My table, final\n\nCode\tX\t\na\t1.5\t\n\nb\t57.02%\t\n",
        "code,x\na,1.5\nb,57.02\nTotal,58.52\nAverage:,29.26\n",
        "sep=;\ncode;x\na;1.50\nb;５７.０２\n",
    ],
)
def test_read_spreadsheet_dialects(tmp_path, text):
    (path := tmp_path / "table.csv").write_bytes(text.encode())
    table = Table.read(path, ["code", "x"])
    assert table.get_texts("code") == ["a", "b"]
    assert table.parse_numbers("x") == [1.5, 57.02]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "2.5"], [1234, 2.5]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "25"], "thousands or a decimal"),
        (["1.5", "2,5"], "not a number"),
        (["1.5", "many"], "line 3"),
    ],
)
def test_numbers_separator_inferred_from_column(tmp_path, cells, expected):
    path = tmp_path / "table.tsv"
    write_tsv(path, ["name", "x"], zip(["=1+1", "'=2"], cells, strict=True))
    table = Table.read(path, ["x"])
    assert "\n'=1+1" in path.read_text()
    assert table.get_texts("name") == ["=1+1", "'=2"]
    if isinstance(expected, str):
        with pytest.raises(mojiscope.UserError, match=expected):
            table.parse_numbers("x")
    else:
        assert table.parse_numbers("x") == expected


@pytest.mark.parametrize(("other_cell", "expected"), [("10,5", 1800), ("10.5", 1.8)])
def test_numbers_separator_inferred_from_other_columns(tmp_path, other_cell, expected):
    (path := tmp_path / "table.csv").write_text(f"x;y\n1.800;{other_cell}\n")
    assert Table.read(path, ["x"]).parse_numbers("x") == [expected]
