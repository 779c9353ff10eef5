"""The entity tagger, compared with spaCy."""

from collections.abc import Iterator
from pathlib import Path

from commands import measure_one_sentence, measure_prediction, measure_training
from corpora import prepare_million_words
from peers import measure_spacy
from rows import Row

import mojiscope
from mojiscope.corpora.conllu import parse_conllu
from mojiscope.io.text import read_lines
from mojiscope.io.writing import write_text


def benchmark_ner(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Compare training on Danish with spaCy's, and then both models' prediction."""
    corpus = work_directory / "da"
    for split in "train", "dev", "test":
        _write_split(data_directory / "ner/da_ddt", split, corpus / f"{split}.bio")
    test_path = corpus / "test.bio"
    model_directory = work_directory / "model"
    peer_directory = work_directory / "spacy"
    output_path = work_directory / "output.bio"
    measurement = measure_training("ner", corpus, model_directory)
    peer_measurement = measure_spacy(
        "train", "da", corpus / "train.bio", corpus / "dev.bio", peer_directory
    )
    measure_spacy("predict", peer_directory, test_path, output_path)
    yield Row(
        "train the entity tagger: Danish, 80k words",
        measurement,
        peer_name="spaCy",
        peer_measurement=peer_measurement,
        target_speedup=3,
        score=mojiscope.load(model_directory, threads=1).evaluate(test_path).score,
        peer_score=mojiscope.score("ner", test_path, output_path)[0].score,
    )

    input_path = write_million_tokens(data_directory, work_directory)
    startup = measure_one_sentence(model_directory, "Anna bor i Odense .", work_directory)
    yield Row(
        "run the entity tagger on a million words",
        measure_prediction(model_directory, input_path, output_path),
        peer_name="spaCy",
        peer_measurement=measure_spacy("predict", peer_directory, input_path, output_path),
        target_speedup=2,
    )
    yield Row("run the entity tagger on one sentence", startup)


def _write_split(corpus: Path, split: str, path: Path) -> None:
    """Write `split` of `corpus` to `path` as two columns, which both programs read."""
    lines = []
    for words, tags in mojiscope.read("ner", corpus, split):
        lines += [f"{word}\t{tag}\n" for word, tag in zip(words, tags, strict=True)]
        lines.append("\n")
    write_text(path, lines)


def write_million_tokens(data_directory: Path, work_directory: Path) -> Path:
    """Return a new file in `work_directory` with a million varied words, each with the tag O."""
    conllu_path = prepare_million_words(data_directory, work_directory)
    sentences = parse_conllu(read_lines(conllu_path), conllu_path.name)
    path = conllu_path.with_suffix(".bio")
    write_text(path, ("\tO\n".join(sentence.get_forms()) + "\tO\n\n" for sentence in sentences))
    return path
