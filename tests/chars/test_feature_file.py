"""Reading a user's feature file."""

import pytest

import mojiscope
from mojiscope.chars.feature_file import read_feature_file


def list_values(text, path, **keywords):
    """Return the values of each character of `text` in the feature file `path`."""
    return [row[path.stem] for row in mojiscope.features(text, str(path), **keywords)]


@pytest.mark.parametrize(
    "text",
    [
        "明\t日 月\n林\t木\n",
        "char,parts\r\n明,日,月\r\n林,木,\r\n",
        "# Exported today\n明\t日 月\n林\t木\n",
        "明 日\n林 木\n明 月\n",
        '明;"日, 月"\n;\n林;木',
    ],
)
def test_read_feature_file_layouts(tmp_path, text):
    (path := tmp_path / "parts.txt").write_bytes(text.encode())
    assert read_feature_file(path) == {"明": ("日", "月"), "林": ("木",)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param("a\t0,5\nb\t5,0\n", [["0,5"], ["5,0"]], id="decimal-comma"),
        pytest.param("a;-0,5\nb;1.234,5\n", [["-0,5"], ["1.234,5"]], id="decimal-semicolons"),
        pytest.param('a,"0,5"\nb,"1,234,567"\n', [["0,5"], ["1,234,567"]], id="decimal-quoted"),
        pytest.param("a 0,5\nb 0,5, 0,7\n", [["0,5"], ["0,5", "0,7"]], id="decimal-spaces"),
        pytest.param("a x,y\nb z\n", [["x", "y"], ["z"]], id="comma-in-first-row"),
        pytest.param("char\tkind\tNotes\na\tx\tcheck it\nb\ty\n", [["x"], ["y"]], id="notes"),
        pytest.param("char,comment,kind\na,odd,x\nb,,y\n", [["x"], ["y"]], id="notes-first"),
        pytest.param("char,kind,notes\na,x,odd, rare\nb,y\n", [["x"], ["y"]], id="notes-commas"),
        pytest.param("# char\tkind\tnote\na\tx\todd\nb\ty\n", [["x"], ["y"]], id="notes-comment"),
        pytest.param("char kind notes\na x check it\nb y\n", [["x"], ["y"]], id="notes-spaces"),
        pytest.param("字\t部首\t備考\na\tx\t要確認\nb\ty\n", [["x"], ["y"]], id="notes-japanese"),
        pytest.param("a\tx\t# check it\nb\ty\n", [["x"], ["y"]], id="trailing-comment"),
        pytest.param('a\t"\nb\t"\n', [['"'], ['"']], id="quote-values"),
        pytest.param("a\t,\nb\t、\n", [[","], ["、"]], id="comma-values"),
    ],
)
def test_feature_file_changed_values(tmp_path, text, expected):
    (path := tmp_path / "kind.txt").write_text(text)
    assert list_values("ab", path) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param("a\t1,2,3\nb\t1,2\n", [["1", "2", "3"], ["1", "2"]], id="integer-lists"),
        pytest.param("char,left,right\na,x,y\nb,z\n", [["x", "y"], ["z"]], id="two-columns"),
        pytest.param("char\tnote\na\tla\nb\tsi\n", [["la"], ["si"]], id="only-column-is-note"),
        pytest.param("Parts with notes\na x y\nb z\n", [["x", "y"], ["z"]], id="title"),
        pytest.param("# Parts, new, notes\na,x,y\nb,z\n", [["x", "y"], ["z"]], id="comment"),
        pytest.param('",",w\na,"x\ny"\nb,""""\n', [["x", "y"], ['"']], id="csv-quoting"),
        pytest.param("a\t⿰木木\nb\t木\n", [["⿰木木"], ["木"]], id="ids-as-one-value"),
    ],
)
def test_feature_file_unchanged_values(tmp_path, text, expected):
    (path := tmp_path / "kind.txt").write_text(text)
    assert list_values("ab", path) == expected


def test_feature_file_notes_column_is_named(cli, tmp_path):
    (path := tmp_path / "kind.tsv").write_text("char\tkind\tRemarks\na\tx\tcheck it\n")
    assert "'Remarks'" in cli("features", "a", "--feature", path).err


@pytest.mark.parametrize("separator", "\t;,")
def test_feature_file_two_quote_rows(tmp_path, separator):
    text = 'a v\n" q\nb c\n" p\nd c\n'.replace(" ", separator)
    (path := tmp_path / "kind.txt").write_text(text)
    assert list_values('a"bd', path) == [["v"], ["q", "p"], ["c"], ["c"]]


def test_feature_file_space_characters(tmp_path):
    (path := tmp_path / "kind.tsv").write_text("a\tx\n \tnarrow\n\u3000\twide\n")
    assert list_values(" \u3000", path) == [["narrow"], ["wide"]]


def test_feature_file_ids_layout(tmp_path):
    (path := tmp_path / "ids.txt").write_text(
        "# Components\n;; in the style of CHISE\nU+6797\t林\t⿰木木\nU+6728\t木\t木\n"
        "U+660E\t明\t⿰日月[GTJ]\t⿰目月[K]\nU-00020B9F\t𠮟\t⿰口&CDP-8B7C;\n"
    )
    assert list_values("林木明𠮟", path) == [
        ["木"],
        ["木"],
        ["日", "月", "目"],
        ["口", "&CDP-8B7C;"],
    ]


def test_feature_file_mismatched_code_point(cli, tmp_path):
    (path := tmp_path / "ids.txt").write_text("U+6797\t林\t⿰木木\nU+6797\t明\t⿰日月\n")
    cli("features", "林", "--feature", path).assert_user_error("line 2", "not one character")


def test_feature_file_legacy_encoding(tmp_path):
    (path := tmp_path / "parts.tsv").write_bytes("明\t日 月\n".encode("shift_jis"))
    assert list_values("明", path, features_encoding="shift_jis") == [["日", "月"]]
    with pytest.raises(mojiscope.UserError, match=r"line 1.*features_encoding"):
        list_values("明", path)


def test_feature_file_invalid_key(cli, tmp_path):
    (path := tmp_path / "parts.tsv").write_text("明\t日\n森林\t木\n")
    cli("features", "明", "--feature", path).assert_user_error("line 2", "not one character")
    path.write_text("日 月\t明\n木 木\t林,\n木\t本\n")  # the columns are swapped
    cli("features", "明", "--feature", path).assert_user_error("line 2", "not one character")
