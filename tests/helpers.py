"""Small settings and small files that many tests use."""

import subprocess
import sys
import time
from pathlib import Path
from random import Random

lazy import torch

from mojiscope.api.demo import SMALL_TRANSLATOR_SETTINGS
from mojiscope.corpora.conllu import Sentence, parse_conllu

_ENCODER = {"word_size": 16, "char_size": 16, "char_hidden_size": 16, "hidden_size": 24}
SMALL_SETTINGS = {
    "tagger": _ENCODER | {"epochs": 6, "learning_rate": 0.02},
    "ner": _ENCODER | {"epochs": 6, "learning_rate": 0.02},
    "parser": _ENCODER | {"epochs": 8, "learning_rate": 0.02, "layers": 1, "mlp_size": 24},
    "classifier": {"epochs": 6, "batch_size": 16, "char_size": 16, "word_size": 8},
    "pipeline": _ENCODER | {"epochs": 3, "layers": 1, "mlp_size": 24, "tokenizer_size": 16},
    "translator": SMALL_TRANSLATOR_SETTINGS | {"features": "radical"},
}
SMALL_TRANSFORMER_OVERRIDES = {
    "architecture": "transformer",
    "feedforward_size": 64,
    "decoder_layers": 2,
    "learning_rate": 0.005,
    "dropout": 0,
    "label_smoothing": 0,
}
# The changelog's upgrade step: applied to `best`, these give the default parser of release 0.1.0.
RELEASED_PARSER_OVERRIDES = {
    "decoder": "transitions",
    "mlp_size": 100,
    "epochs": 30,
    "patience": 6,
    "dropout": 0.2,
    "output_dropout": 0.5,
}
FORMAT_1_DIRECTORY = Path(__file__).with_name("format-1")
REPOSITORY_ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "mojiscope"]


def make_set_options(settings):
    return [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]


def start_command(*arguments, **options):
    """Start a command in a process of its own."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **(streams | options))


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"timed out after {timeout} s"
        time.sleep(0.01)


def make_conllu(words, **columns):
    """One sentence as CoNLL-U."""
    sentence = Sentence.from_words(words)
    for column, values in columns.items():
        sentence.set_column(column, list(map(str, values)))
    return str(sentence)


def write_entity_corpus(treebank, directory):
    """Write a synthetic `treebank` as BIO columns. A noun is PER, or ORG with its adjective."""
    directory.mkdir(parents=True)
    for path in treebank.glob("*.conllu"):
        lines = []
        for sentence in parse_conllu(path.read_text().splitlines(), path.name):
            is_open = False
            for word, upos in zip(sentence.get_forms(), sentence.get_column("upos"), strict=True):
                inner_tag = "I-ORG" if is_open else "O"
                tags_by_upos = {"ADJ": "B-ORG", "NOUN": "I-ORG" if is_open else "B-PER"}
                lines.append(f"{word}\t{tags_by_upos.get(upos, inner_tag)}\n")
                is_open = upos in ("ADJ", "DET")
            lines.append("\n")
        (directory / f"{path.stem}.bio").write_text("".join(lines))
    return directory


TOPIC_MORPHEMES = {"fire": "zuk", "water": "mip", "wood": "vel"}


def write_labelled_corpus(directory, train_count=150):
    """Write sentences of random words, one of which contains the morpheme of their label."""
    rng = Random(0)
    directory.mkdir(parents=True)
    for split, sentence_count in ("train", train_count), ("dev", 30), ("test", 60):
        lines = ["label\ttext\n"]
        for label in rng.choices(list(TOPIC_MORPHEMES), k=sentence_count):
            words = ["".join(rng.choices("aeikmnoptuvz", k=rng.randint(2, 4))) for _ in range(4)]
            words[rng.randrange(4)] += TOPIC_MORPHEMES[label] + rng.choice("aeiou")
            lines.append(f"{label}\t{' '.join(words)}.\n")
        (directory / f"{split}.tsv").write_text("".join(lines))
    return directory


def get_column(text, index):
    """One column of every word in some CoNLL-U."""
    rows = (line.split("\t") for line in text.split("\n"))
    return [row[index] for row in rows if row[0].isdigit()]


def has_same_weights(first, second):
    actual, expected = first.network.state_dict(), second.network.state_dict()
    if actual.keys() != expected.keys():
        return False
    return all(torch.equal(actual[name], expected[name]) for name in actual)
