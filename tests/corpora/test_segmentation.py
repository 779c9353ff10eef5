"""Reading the tokens and the spacing of a treebank's sentences."""

import pytest
from helpers import make_conllu

import mojiscope
from mojiscope.corpora.conllu import parse_conllu
from mojiscope.corpora.segmentation import read_segmentation


def read_tokens(conllu):
    (sentence,) = parse_conllu(conllu.split("\n"), "file")
    return read_segmentation(sentence).tokens


def make_range(word_ids, form="ab", misc="_"):
    return f"{word_ids}\t{form}" + "\t_" * 7 + f"\t{misc}\n"


@pytest.mark.parametrize(
    ("comment", "misc", "expected"),
    [
        ("", "SpaceAfter=No", ["a", "b ", "c "]),
        ("# text =a bc\n", "_", ["a ", "b", "c "]),
        ("# text = another text\n", "SpaceAfter=No", ["a", "b ", "c "]),
        ("", "_", ["a ", "b ", "c "]),
    ],
)
def test_spacing_comes_from_text_or_else_space_after(comment, misc, expected):
    assert read_tokens(comment + make_conllu("abc", misc=[misc, "_", "_"])) == expected


def test_multiword_token_has_own_form_and_spacing():
    conllu = make_range("1-2", "du", "SpaceAfter=No") + make_conllu(["de", "le", "."])
    assert read_tokens(conllu) == ["du", "", ". "]


@pytest.mark.parametrize("word_ids", ["1-4", "2-1", "0-1", "1-1", "1-" + "9" * 5000], ids=len)
def test_invalid_range_names_line(word_ids):
    with pytest.raises(mojiscope.UserError, match=r"line 2.*range"):
        read_tokens("# comment\n" + make_range(word_ids) + make_conllu("abc"))
