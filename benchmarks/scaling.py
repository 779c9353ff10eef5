"""How time scales with the size of the corpus and with the number of cores."""

from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

from commands import measure_mojiscope, measure_prediction
from corpora import prepare_million_words, read_sentences, write_sentences
from rows import Row
from timing import Measurement

from mojiscope.inference.manifest import read_manifest


def benchmark_corpus_size(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Time one epoch of the tagger on growing samples of all the treebanks."""
    sentences = list(read_sentences(data_directory))
    Random(0).shuffle(sentences)
    corpus = work_directory / "mixture"
    write_sentences(corpus / "dev.conllu", reversed(sentences), 200)
    for word_count in 20_000, 200_000, 2_000_000:
        write_sentences(corpus / "train.conllu", sentences, word_count)
        model_directory = work_directory / str(word_count)
        command = measure_mojiscope("train", "tagger", corpus, "--out", model_directory, epochs=1)
        epoch_seconds = read_manifest(model_directory).training.history[0].seconds
        yield Row(
            f"an epoch of the tagger: {word_count:,} words",
            Measurement(epoch_seconds, command.peak_megabytes),
            note=f"{word_count / epoch_seconds:,.0f} words a second",
        )


def benchmark_core_count(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Compare the wall-clock time on two cores and on one. The machine must be otherwise idle."""
    treebanks = data_directory / "ud-2.0"
    input_path = prepare_million_words(data_directory, work_directory)
    parser_directory = work_directory / "parser"

    def measure_parser(core_count: int) -> Measurement:
        output_path = work_directory / "output"
        return measure_prediction(parser_directory, input_path, output_path, core_count)

    def measure_translator(core_count: int, update_count: int = 400) -> Measurement:
        return measure_mojiscope(
            *("train", "translator", data_directory / "ja-zh", "--pair", "ja-zh"),
            *("--out", work_directory / "translator", "--overwrite"),
            threads=core_count,
            updates=update_count,
        )

    def measure_study(core_count: int) -> Measurement:
        return measure_mojiscope(
            *("study", treebanks / "ta", treebanks / "la", "--seeds", 4),
            *("--out", work_directory / f"study-{core_count}", "--workers", core_count),
            patience="none",
        )

    measure_mojiscope("train", "parser", treebanks / "hu", "--out", parser_directory, updates=50)
    measure_translator(core_count=1, update_count=1)  # compiles the kernels
    yield _compare_core_counts("parse a million words", measure_parser)
    yield _compare_core_counts("train the translator, 400 updates", measure_translator)
    yield _compare_core_counts("a study of 8 taggers", measure_study)


def _compare_core_counts(workload: str, measure: Callable[[int], Measurement]) -> Row:
    one_core = measure(1)
    two_cores = measure(2)
    return Row(
        f"two cores: {workload}",
        Measurement(two_cores.wall_seconds, two_cores.peak_megabytes),
        peer_name="one core",
        peer_measurement=Measurement(one_core.wall_seconds, one_core.peak_megabytes),
        note="wall-clock time",
    )
