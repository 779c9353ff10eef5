"""A small treebank with all that a pipeline learns, and the inverse of its output."""

import io
import re
from random import Random

from udtools import udeval

OFFICIAL_METRICS = (
    *("Tokens", "Sentences", "Words", "UPOS", "XPOS", "UFeats", "AllTags", "Lemmas"),
    *("UAS", "LAS", "CLAS", "MLAS", "BLEX"),
)
_ESCAPES = {"s": " ", "t": "\t", "n": "\n", "r": "\r", "p": "|", "\\": "\\"}


def _sample_stem(rng):
    return "".join(rng.choice("bkmprt") + rng.choice("aié") for _ in range(2))


def sample_sentence(rng):
    """Return CoNLL-U such as that of `Le baki+s mira+z du tépa, 10 000 kima'n.`

    `du` is `de le`, and `'n` is a word of a multiword token that is new each time.
    """
    subject, verb, location, owner = (_sample_stem(rng) for _ in range(4))
    suffix, number = rng.choice([("", "Number=Sing"), ("s", "Number=Plur")])
    rows = [
        ("1", "Le", "le", "DET", "_", 2, "det", "_"),
        ("2", subject + suffix, subject, "NOUN", number, 3, "nsubj", "_"),
        ("3", f"{verb}z", f"{verb}r", "VERB", "Tense=Past", 0, "root", "_"),
        ("4-5", "du", "_", "_", "_", "_", "_", "_"),
        ("4", "de", "de", "ADP", "_", 6, "case", "_"),
        ("5", "le", "le", "DET", "_", 6, "det", "_"),
        ("6", location, location, "NOUN", "Number=Sing", 3, "obl:arg", "SpaceAfter=No"),
    ]
    if rng.random() < 0.5:
        rows += [
            ("7", ",", ",", "PUNCT", "_", 9, "punct", "_"),
            ("8", "10 000", "10 000", "NUM", "_", 9, "nummod", "_"),
            ("9-10", f"{owner}'n", "_", "_", "_", "_", "_", "SpaceAfter=No"),
            ("9", owner, owner, "NOUN", "Number=Sing", 6, "nmod", "_"),
            ("10", "'n", "en", "ADP", "_", 9, "case", "_"),
        ]
    rows.append((str(int(rows[-1][0]) + 1), ".", ".", "PUNCT", "_", 3, "punct", "_"))
    lines = [
        f"{word_id}\t{form}\t{lemma}\t{upos}\t_\t{feats}\t{head}\t{relation}\t_\t{misc}\n"
        for word_id, form, lemma, upos, feats, head, relation, misc in rows
    ]
    return "".join(lines) + "\n"


def write_pipeline_treebank(directory):
    directory.mkdir()
    rng = Random(0)
    for split, sentence_count in ("train", 120), ("dev", 10), ("test", 20):
        sentences = [sample_sentence(rng) for _ in range(sentence_count)]
        (directory / f"{split}.conllu").write_text("".join(sentences))
    return directory


def _unescape(value):
    def unescape_character(match):
        return _ESCAPES.get(match[1]) or chr(int(match[1][1:], 16))

    return re.sub(r"\\(u[0-9A-F]{4}|.)", unescape_character, value)


def list_tokens(conllu):
    """Return the FORM and the MISC items of each token of `conllu`."""
    tokens = []
    for sentence in conllu.split("\n\n"):
        last_covered_id = 0
        for line in sentence.split("\n"):
            if not line[:1].isdigit():
                continue
            word_id, form, *_, misc = line.split("\t")
            first_id, _, last_id = word_id.partition("-")
            if int(first_id) > last_covered_id:
                tokens.append((form, dict(item.partition("=")[::2] for item in misc.split("|"))))
                last_covered_id = int(last_id or first_id)
    return tokens


def restore_text(conllu):
    """Return the text of `conllu`, by Universal Dependencies' rules for MISC."""
    parts = []
    for form, misc in list_tokens(conllu):
        parts.append(_unescape(misc.get("SpacesBefore", "")))
        parts.append(_unescape(misc["SpacesInToken"]) if "SpacesInToken" in misc else form)
        if misc.get("SpaceAfter") != "No":
            parts.append(_unescape(misc.get("SpacesAfter", " ")))
    return "".join(parts)


def compute_official_scores(gold_conllu, system_conllu):
    files = map(io.StringIO, (gold_conllu, system_conllu))
    scores = udeval.evaluate(*(udeval.load_conllu(file, "file", {}) for file in files))
    return {name: 100 * scores[name].f1 for name in OFFICIAL_METRICS}
