"""The public interface of a trained model."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mojiscope.api.explanation import Explanation
from mojiscope.api.in_memory import CorpusSource, create_data_files
from mojiscope.api.inputs import list_sentences
from mojiscope.api.model_directory import check_no_existing_model, read_run_name
from mojiscope.api.predictions import Predictions, build_frame
from mojiscope.api.scoring import Evaluation
from mojiscope.corpora.corpus import Corpus, ReadOptions
from mojiscope.corpora.examples import Example, Text
from mojiscope.corpora.running_text import normalize_line_ends
from mojiscope.data.splits import SamplingConfig, SplitLoader
from mojiscope.errors import UserError
from mojiscope.inference.device import DeviceConfig
from mojiscope.inference.manifest import TrainingMetadata
from mojiscope.inference.serialization import TrainedModel, load_model, save_model
from mojiscope.io.outputs import Output
from mojiscope.io.text import SURROGATE_PATTERN, expand_user_path
from mojiscope.io.writing import lock_directory, write_text
from mojiscope.logging import log
from mojiscope.probing.occlusion import compute_occlusion
from mojiscope.settings.base import Settings
from mojiscope.tasks.task import OutputOptions
from mojiscope.tasks.token_task import TokenTask
from mojiscope.version import __version__
lazy from mojiscope.api.attention import plot_attention
lazy from mojiscope.models.network import Network


class Model:
    """A trained model of any task, from `train` or `load`."""

    def __init__(self, trained: TrainedModel) -> None:
        self._trained = trained
        self.predictor = trained.predictor
        self._adapted_options: dict[ReadOptions, ReadOptions] = {}

    def __repr__(self) -> str:
        return f"<mojiscope.Model {self.signature}>"

    @property
    def task(self) -> str:
        return self.predictor.task.name

    @property
    def settings(self) -> Settings:
        settings: Settings = self.predictor.settings
        return settings

    @property
    def training(self) -> TrainingMetadata:
        """The seed, the data's fingerprint, the learning curve and the versions."""
        return self._trained.training

    @property
    def network(self) -> Network[Any]:
        """The PyTorch module."""
        return self.predictor.network

    @property
    def signature(self) -> str:
        """The model's task, channels, run name and decoding settings."""
        # As in run names, a setting that was added later appears only when it is changed.
        shown_keys = {
            *self.settings.ALWAYS_HASHED.split(),
            *self.settings.model_dump(exclude_defaults=True),
        }
        decoding = {
            key: getattr(self.settings, key) for key in self.settings.DECODING if key in shown_keys
        }
        fields = {
            "model": self.task,
            "channels": "+".join(self.predictor.channels),
            "run": self.training.run,
            **decoding,
            "precision": self.predictor.precision,
            "mojiscope": __version__,
        }
        return "|".join(f"{key}:{value}" for key, value in fields.items())

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write the model to the directory `folder`. Only `overwrite` replaces another model."""
        directory = expand_user_path(folder)
        with lock_directory(directory):
            if not overwrite and read_run_name(directory) != self.training.run:
                check_no_existing_model(directory)
            save_model(self._trained, directory)

    def annotate(self, sentences: Iterable[Any], *, tokenized: bool = False) -> Predictions:
        """Return the full prediction for each of `sentences`, which are as in `predict`.

        An `Annotation` has each decision's confidence, and a `Translation` its scored `candidates`.
        """
        texts = self._build_texts(sentences, tokenized)
        annotations = self.predictor.predict(texts)
        record_format = self.predictor.task.get_record_format(self.settings, None)
        return Predictions(annotations, partial(build_frame, texts, annotations, record_format))

    def predict(self, sentences: Iterable[Any], *, tokenized: bool = False) -> Predictions:
        """Return each sentence's tags, `Annotation` (heads, relations, tags) or translation.

        A translator takes strings. A tagger or parser takes lists of words, or strings with spaces
        between the words. `tokenized` accepts such strings even where punctuation is attached. A
        pipeline finds the words of each string, which it reads as one sentence.
        """
        annotations = self.annotate(sentences, tokenized=tokenized)
        answers = map(self.predictor.task.format_prediction, annotations)
        return Predictions(answers, annotations.to_frame)

    def tokenize(self, text: str) -> list[list[str]]:
        """Return the words of each sentence that a pipeline finds in the raw `text`."""
        tokenizer = self.predictor.task.build_tokenizer(self.predictor)
        if not isinstance(text, str) or SURROGATE_PATTERN.search(text):
            raise UserError(f"text must be one string of decoded text, not {text!r:.60}.")
        return [sentence.words for sentence in tokenizer.segment_text(normalize_line_ends([text]))]

    def predict_file(
        self,
        source: str | Path = "-",
        output: str | Path | None = None,
        *,
        format: str | None = None,
        confidence: bool = False,
        n_best: int | None = None,
        encoding: str = "utf-8",
        spaced: bool = False,
        tokenized: bool = False,
        tokenizer: Model | str | Path | None = None,
        overwrite: bool = False,
    ) -> None:
        """Stream `source` through the model, into `output` or to standard output.

        `tokenizer` is a pipeline, or its directory, that finds the words of raw text.
        Without `overwrite`, an existing `output` is replaced only if it is an earlier prediction,
        or if the new one keeps all of its data.
        """
        task = self.predictor.task
        read_options = ReadOptions(encoding, spaced=spaced, format=format, tokenized=tokenized)
        read_options = self._adapt_input_options(read_options, tokenizer)
        chunks = task.predict_stream(
            self.predictor, source, read_options, OutputOptions(confidence, n_best)
        )
        if not output:
            write_text(None, chunks)
            return
        target = Output(Path(output), task.output_kind, overwrite, source)
        task.write_predictions(chunks, target, source, read_options)

    def with_tokenizer(self, tokenize: str | None) -> Model:
        """Return this model with `tokenize` as BLEU's tokenizer. The weights are shared."""
        if tokenize is None:
            return self
        predictor = copy(self.predictor)
        predictor.settings = self.settings.apply_decoding_overrides({"tokenize": tokenize})
        return Model(replace(self._trained, predictor=predictor))

    def read_test_examples(
        self, corpus: CorpusSource, split: str, read_options: ReadOptions
    ) -> list[Example[Any]]:
        """Read `split` of `corpus` for testing, and log its overlap with the training data."""
        task = self.predictor.task
        pair = self.training.pair
        if pair and read_options.pair == "-".join(reversed(pair.split("-"))):
            raise UserError(f"This model translates {pair}, and not the other way.")
        read_options = self._adapt_read_options(
            replace(read_options, pair=read_options.pair or pair)
        )
        record_format = task.get_record_format(self.settings, read_options.pair)
        with create_data_files() as files:
            path = files.write_corpus(corpus, record_format)
            opened_corpus = task.open_corpus(path, read_options)
            loader = SplitLoader(task, opened_corpus, self._get_read_settings(opened_corpus, split))
            examples = loader.get_test_data(split, SamplingConfig())
        overlap_count = self.predictor.vocabulary.count_overlap([text for text, _ in examples])
        if overlap_count:
            log.warning(
                "Overlap: %d of these %d sentences are also in the training data.",
                overlap_count,
                len(examples),
            )
        return examples

    def _get_read_settings(self, corpus: Corpus, split: str) -> Settings:
        """Return the settings for `split`. Only the training `corpus` has held-out kanji."""
        if not self.settings.held_out_chars or split != "test":
            return self.settings
        if corpus.name == self.training.corpus:
            log.warning("Testing on the training sentences that held_out_chars removed.")
            return self.settings
        log.warning(
            "Testing on %s as it is. The held-out kanji are in %s.",
            corpus.name,
            self.training.corpus,
        )
        return self.settings.model_copy(update={"held_out_chars": None})

    def evaluate(
        self,
        corpus: CorpusSource,
        split: str = "test",
        *,
        pair: str | None = None,
        encoding: str = "utf-8",
        spaced: bool = False,
        tokenize: str | None = None,
    ) -> Evaluation:
        """Score the model on a `split` of `corpus`. `tokenize` names BLEU's tokenizer."""
        model = self.with_tokenizer(tokenize)
        examples = self.read_test_examples(corpus, split, ReadOptions(encoding, pair, spaced))
        texts = [text for text, _ in examples]
        task = self.predictor.task
        if task.has_tokenizer:
            statistics = list(task.score_raw_text(self.predictor, examples, self.settings))
        else:
            predictions = self.predictor.predict_encoded(self.predictor.encode(texts))
            predictions = self.predictor.score_references(examples, predictions)
            statistics = model.predictor.evaluate(examples, predictions)
        return Evaluation.from_statistics(statistics, model.signature, self._count_overlap(texts))

    def _count_overlap(self, texts: list[Text]) -> int | None:
        return self.predictor.vocabulary.count_overlap(texts)

    def explain(
        self, sentence: Any, *, tokenized: bool = False, tokenizer: Model | str | Path | None = None
    ) -> Explanation:
        """Measure how much each character of `sentence` matters to each decision."""
        (text,) = self._build_texts([sentence], tokenized, tokenizer)
        return Explanation(compute_occlusion(self.predictor, text))

    def plot_attention(self, sentence: str, path: str | Path, *, overwrite: bool = False) -> str:
        """Plot the attention over `sentence` into a PNG, PDF or SVG, and return the translation.

        Only an earlier plot at `path` is replaced without `overwrite`.
        """
        (text,) = self._build_texts([sentence], tokenized=True)
        return plot_attention(self.predictor, text, Path(path), overwrite=overwrite)

    def _build_texts(
        self, sentences: Iterable[Any], tokenized: bool, tokenizer: Model | str | Path | None = None
    ) -> list[Text]:
        options = self._adapt_input_options(ReadOptions(tokenized=tokenized), tokenizer)
        return self.predictor.task.parse_inputs(list_sentences(sentences), options)

    def _adapt_input_options(
        self, options: ReadOptions, tokenizer: Model | str | Path | None
    ) -> ReadOptions:
        """Adapt `options` for prediction, with the given `tokenizer` or else this model's own."""
        predictor = self.predictor
        adapted_options = self._adapt_read_options(options)
        if tokenizer is None:
            if options.tokenized or not predictor.task.has_tokenizer:
                return adapted_options
            tokenizer = self
        elif options.tokenized:
            raise UserError("Use either `tokenized=True` or `tokenizer=`, and not both.")
        elif not isinstance(predictor.task, TokenTask):
            raise UserError(f"A {self.task} reads raw text, and takes no `tokenizer=`.")
        if not isinstance(tokenizer, Model):
            device_config = DeviceConfig(str(predictor.device), predictor.thread_count)
            tokenizer = Model(load_model(expand_user_path(tokenizer), device_config, {}))
        pipeline = tokenizer.predictor
        return replace(adapted_options, tokenizer=pipeline.task.build_tokenizer(pipeline))

    def _adapt_read_options(self, options: ReadOptions) -> ReadOptions:
        if options not in self._adapted_options:  # adapting scans the whole vocabulary
            adapted = self.predictor.task.adapt_read_options(options, self.predictor.vocabulary)
            self._adapted_options[options] = adapted
        return self._adapted_options[options]
