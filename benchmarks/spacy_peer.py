"""Train or run spaCy's entity recognizer, in the peers' environment, on gold tokens.

    spacy_peer.py train LANGUAGE TRAIN DEV MODEL
    spacy_peer.py predict MODEL INPUT OUTPUT

Each file has a token on each line, then a tab and its BIO tag, and a blank line after a sentence.
The input of `predict` needs no tags.
"""

import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import spacy
from spacy.cli.init_config import init_config
from spacy.cli.train import train
from spacy.tokens import Doc, DocBin
from spacy.training import iob_to_biluo
from spacy.training.iob_utils import biluo_to_iob

_PREDICTION_BATCH_SIZE = 256


def read_sentences(path: str) -> Iterator[list[list[str]]]:
    """Yield the cells of each line of each sentence in `path`."""
    with Path(path).open(encoding="utf-8") as file:
        for is_blank, lines in groupby(file, str.isspace):
            if not is_blank:
                yield [line.rstrip("\n").split("\t") for line in lines]


def train_model(language: str, train_path: str, dev_path: str, model_directory: str) -> None:
    """Train the `efficiency` configuration, which has no pretrained vectors, until it stops."""
    directory = Path(model_directory)
    directory.mkdir(exist_ok=True)
    vocabulary = spacy.blank(language).vocab
    overrides = {}
    for split, path in ("train", train_path), ("dev", dev_path):
        documents = DocBin()
        for rows in read_sentences(path):
            tags = biluo_to_iob(iob_to_biluo([row[1] for row in rows]))  # `I-` may open an entity
            documents.add(Doc(vocabulary, [row[0] for row in rows], ents=tags))
        documents.to_disk(directory / f"{split}.spacy")
        overrides[f"paths.{split}"] = str(directory / f"{split}.spacy")
        overrides[f"corpora.{split}.gold_preproc"] = True  # keeps the gold tokens
    config = init_config(lang=language, pipeline=["ner"], optimize="efficiency")
    config.to_disk(directory / "config.cfg")
    train(directory / "config.cfg", directory, overrides=overrides)


def predict_file(model_directory: str, input_path: str, output_path: str) -> None:
    """Tag the tokens of `input_path` with the best model in `model_directory`."""
    model = spacy.load(Path(model_directory, "model-best"))
    documents = (Doc(model.vocab, [row[0] for row in rows]) for rows in read_sentences(input_path))
    with Path(output_path).open("w", encoding="utf-8") as file:
        for document in model.pipe(documents, batch_size=_PREDICTION_BATCH_SIZE):
            for token in document:
                tag = f"{token.ent_iob_}-{token.ent_type_}" if token.ent_type else "O"
                file.write(f"{token.text}\t{tag}\n")
            file.write("\n")


if __name__ == "__main__":
    {"train": train_model, "predict": predict_file}[sys.argv[1]](*sys.argv[2:])
