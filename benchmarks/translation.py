"""The translator, compared with OpenNMT-py."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean

from commands import measure_one_sentence, measure_prediction, measure_training
from opennmt_export import export_checkpoint
from peers import OpenNMT
from rows import Row
from timing import Measurement

import mojiscope
from mojiscope.inference.manifest import MANIFEST_FILE
from mojiscope.io.cache import get_cache_directory
from mojiscope.io.text import read_lines
from mojiscope.tasks.registry import TASKS

_PEER_NAME = "OpenNMT-py"
_SMALL_UPDATES = 250
_PAPER_UPDATES = 150
_PEER_EPOCHS = 3
_SEARCH_MODEL_DIRECTORY = get_cache_directory() / "benchmark-translator"
"""The model that both programs decode. It is trained for one epoch if it does not exist."""
# These match the peer's sizes, batches and constant learning rate. At our default rate, this model
# barely learns in one epoch.
_SMALL_SETTINGS = {
    "encoder_layers": 1,
    "batch_tokens": "none",
    "learning_rate": 0.002,
    "schedule": "constant",
    "average": 0.1,
}
_PEER_SMALL_SETTINGS = {
    "layers": 1,
    "hidden_size": 256,
    "word_vec_size": 256,
    "batch_size": 64,
    "optim": "adam",
    "learning_rate": 0.002,
    "dropout": [0.1],
    "label_smoothing": 0.1,
}


def benchmark_translator(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Compare training at equal sizes and batches, and beam search with the same weights."""
    benchmark = _TranslatorBenchmark(data_directory, work_directory)
    yield benchmark.compare_training()
    yield from benchmark.compare_search()


def benchmark_time_to_bleu(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Compare the training time to reach a BLEU score."""
    yield _TranslatorBenchmark(data_directory, work_directory).compare_time_to_bleu()


def benchmark_paper_translator(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Compare training with the paper's sizes and optimizer."""
    yield _TranslatorBenchmark(data_directory, work_directory).compare_paper_preset()


class _TranslatorBenchmark:
    """Trains and runs both programs on `ja-zh`, with their files in `work_directory`."""

    def __init__(self, data_directory: Path, work_directory: Path) -> None:
        self._corpus = data_directory / "ja-zh"
        self._work_directory = work_directory
        self._model_directory = work_directory / "model"
        self._output_path = work_directory / "output"
        self._peer_output_path = work_directory / "peer-output"
        self._peer = OpenNMT(self._corpus, work_directory)

    def compare_training(self) -> Row:
        """Time `_SMALL_UPDATES` updates of the one-layer model, and one validation."""
        return Row(
            f"train the translator: 1 layer of 256, {_SMALL_UPDATES} updates of 64 pairs",
            self._train_model(self._model_directory, updates=_SMALL_UPDATES, **_SMALL_SETTINGS),
            peer_name=_PEER_NAME,
            peer_measurement=self._peer.measure_training(
                _SMALL_UPDATES, share_decoder_embeddings=True, **_PEER_SMALL_SETTINGS
            ),
            target_speedup=4.8,
        )

    def compare_search(self) -> Iterator[Row]:
        """Time both programs on the test split, with the model in `_SEARCH_MODEL_DIRECTORY`."""
        if not (_SEARCH_MODEL_DIRECTORY / MANIFEST_FILE).exists():
            self._train_model(_SEARCH_MODEL_DIRECTORY, epochs=1, **_SMALL_SETTINGS)
        model = mojiscope.load(_SEARCH_MODEL_DIRECTORY, threads=1)
        checkpoint_path = self._work_directory / "exported.pt"
        export_checkpoint(model, checkpoint_path)

        sentence = "関数を呼び出します。"
        startup = measure_one_sentence(_SEARCH_MODEL_DIRECTORY, sentence, self._work_directory)
        max_length_ratio = 2 * model.predictor.vocabulary.length_ratio  # as in our search
        run_peer = partial(
            self._peer.measure_translation,
            checkpoint_path,
            self._peer_output_path,
            max_length_ratio,
        )
        # The peer has no repetition guard, and ours would shorten the search.
        run_ours = partial(
            self._translate_test_split, _SEARCH_MODEL_DIRECTORY, repetition_guard="false"
        )

        # The two beam searches stop by different rules, so greedy decoding checks the weights.
        run_ours(beam=1, precision="float32")
        run_peer(beam_size=1)
        greedy_agreement = describe_agreement(self._output_path, self._peer_output_path)
        search = run_ours()
        peer_search = run_peer()
        agreement = describe_agreement(self._output_path, self._peer_output_path)
        yield Row(
            "translate 2,000 sentences with beam 5, same weights",
            search,
            peer_name=_PEER_NAME,
            peer_measurement=peer_search,
            target_speedup=4,
            score=self._compute_bleu(self._output_path),
            peer_score=self._compute_bleu(self._peer_output_path),
            note=f"{agreement}; greedy: {greedy_agreement}",
        )
        yield Row("translate one sentence", startup)

    def compare_time_to_bleu(self) -> Row:
        """Time the fewest epochs of the default preset that reach the BLEU of the peer's model."""
        epoch_updates = math.ceil(self._peer.pair_count / _PEER_SMALL_SETTINGS["batch_size"])
        update_count = _PEER_EPOCHS * epoch_updates
        peer_training = self._peer.measure_training(update_count, **_PEER_SMALL_SETTINGS)
        checkpoint_path = self._peer.get_checkpoint_path(update_count)
        self._peer.measure_translation(checkpoint_path, self._peer_output_path, max_length_ratio=2)
        peer_bleu = self._compute_bleu(self._peer_output_path)
        for epoch_count in range(1, _PEER_EPOCHS + 1):
            training = self._train_model(self._model_directory, epochs=epoch_count)
            self._translate_test_split(self._model_directory)
            bleu = self._compute_bleu(self._output_path)
            if bleu >= peer_bleu:
                break
        return Row(
            f"reach the peer's BLEU after {_PEER_EPOCHS} epochs",
            training,
            peer_name=_PEER_NAME,
            peer_measurement=peer_training,
            score=bleu,
            peer_score=peer_bleu,
            note=f"our epochs: {epoch_count}",
        )

    def compare_paper_preset(self) -> Row:
        """Time `_PAPER_UPDATES` updates with the paper's sizes and optimizer."""
        preset = TASKS["translator"].presets["paper"]
        return Row(
            f"train the translator, paper preset, {_PAPER_UPDATES} updates",
            self._train_model(self._model_directory, "--preset", "paper", updates=_PAPER_UPDATES),
            peer_name=_PEER_NAME,
            peer_measurement=self._peer.measure_training(
                update_count=_PAPER_UPDATES,
                batch_size=preset.batch_size,
                layers=preset.decoder_layers,
                hidden_size=preset.hidden_size,
                word_vec_size=preset.char_size,
                optim=preset.optimizer,
                max_grad_norm=preset.clip,
                dropout=[preset.dropout],
            ),
        )

    def _train_model(self, model_directory: Path, *options: str, **settings: object) -> Measurement:
        options = "--pair", "ja-zh", *options
        return measure_training("translator", self._corpus, model_directory, *options, **settings)

    def _translate_test_split(self, model_directory: Path, **settings: object) -> Measurement:
        source_path = self._corpus / "test.ja.xz"
        return measure_prediction(model_directory, source_path, self._output_path, **settings)

    def _compute_bleu(self, output_path: Path) -> float:
        (result,) = mojiscope.score("translator", self._corpus / "test.zh.xz", output_path)
        return result.score


def describe_agreement(output_path: Path, peer_output_path: Path) -> str:
    """Return the percentage of identical lines in two outputs, and their mean lengths."""
    lines = list(read_lines(output_path))
    peer_lines = list(read_lines(peer_output_path))
    identical_fraction = mean(map(str.__eq__, lines, peer_lines, strict=True))
    mean_length = mean(map(len, lines))
    peer_mean_length = mean(map(len, peer_lines))
    return (
        f"{identical_fraction:.1%} identical, "
        f"mean length {mean_length:.1f} (peer {peer_mean_length:.1f})"
    )
