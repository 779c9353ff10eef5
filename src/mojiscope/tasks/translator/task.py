"""Translation: raw text in one language to raw text in another."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from mojiscope import limits
from mojiscope.chars.scripts import split_script_runs
from mojiscope.corpora.corpus import Corpus, ReadOptions
from mojiscope.corpora.description import Description
from mojiscope.corpora.examples import Example, Hypothesis, Text, Translation
from mojiscope.corpora.language_codes import detect_script_from_counts
from mojiscope.corpora.parallel import open_parallel, read_parallel
from mojiscope.corpora.parallel_description import describe_parallel
from mojiscope.corpora.raw_text import read_texts
from mojiscope.corpora.system_output import read_scored_translations
from mojiscope.corpora.tokenized_text import get_format_by_extension, reject_conllu
from mojiscope.data.samplers import batch_by_tokens
from mojiscope.data.vocabulary import Vocabulary, build_text_vocabulary
from mojiscope.errors import UserError
from mojiscope.io.line_ends import remove_line_breaks
from mojiscope.io.text import SURROGATE_PATTERN, Source, get_display_name, read_lines
from mojiscope.metrics.breakdown import Breakdown, SentenceBreakdown
from mojiscope.metrics.likelihood import LogLikelihood
from mojiscope.metrics.metric import Metric
from mojiscope.metrics.translation import Bleu, CharacterBleu, ChrF
from mojiscope.settings.base import ChannelKind
from mojiscope.tasks.groupings import group_by_rarest_token, group_by_script
from mojiscope.tasks.task import OutputOptions, PredictorProtocol, Task
from mojiscope.tasks.translator.pairs import check_scored_pairs, select_training_pairs
from mojiscope.tasks.translator.records import ParallelRecordFormat
from mojiscope.tasks.translator.settings import PRESETS, TranslatorSettings
lazy from mojiscope.models.seq2seq.codec import TranslationCodec
lazy from mojiscope.models.seq2seq.encoder_decoder import EncoderDecoder
lazy from mojiscope.models.seq2seq.lstm import LSTMTranslator
lazy from mojiscope.models.seq2seq.transformer import TransformerTranslator

type TranslatorPredictor = PredictorProtocol[TranslatorSettings, Translation]

_SEGMENTED_SPACE_FRACTION = 0.2
"""Spaces are about a third of word-segmented Japanese or Chinese, and a tenth of raw text."""
_MAX_LENGTH_RATIO = 1000


class TranslatorTask(Task[TranslatorSettings, Translation]):
    """One character is one token on both sides. Only the source has character features."""

    name = "translator"
    presets = PRESETS
    recipe = 1
    relative_cost = 1.5
    uses_perplexity = True
    saves_predictions = True
    reads_parallel_text = True
    output_kind = "translation"

    def get_recipe(self, settings: Mapping[str, Any]) -> int:
        """Return 2 for an untied output layer, which recipe 1 initialized with smaller weights."""
        is_tied = settings["tie_embeddings"] and settings["target_size"] == settings["hidden_size"]
        return self.recipe if is_tied or settings["init_range"] else self.recipe + 1

    # Corpora

    def open_corpus(self, source: str | Path, options: ReadOptions) -> Corpus:
        return open_parallel(source, options)

    def describe_corpus(self, corpus: Corpus, settings: TranslatorSettings) -> Description | None:
        """Describe the source. An unreadable split is an error only for the run that reads it."""
        try:
            source_description, _ = describe_parallel(corpus)
        except UserError:
            return None
        return source_description

    def read_examples(
        self, corpus: Corpus, split: str, settings: TranslatorSettings, *, training: bool
    ) -> list[Example[Translation]]:
        pairs = read_parallel(corpus, split)
        if training:
            return select_training_pairs(pairs, corpus, split, settings.max_length)
        check_scored_pairs(pairs, corpus.get_files(split)[0])
        return pairs

    def read_aligned_outputs(
        self,
        gold: Source,
        system: Source,
        options: tuple[ReadOptions, ReadOptions],
        settings: TranslatorSettings,
    ) -> tuple[list[Translation], list[Translation]]:
        return read_scored_translations(gold, system, options)

    def get_record_format(
        self, settings: TranslatorSettings, pair: str | None
    ) -> ParallelRecordFormat:
        return ParallelRecordFormat(pair)

    # The model

    def build_vocabulary(
        self, train: Sequence[Example[Translation]], settings: TranslatorSettings, seed: int
    ) -> Vocabulary:
        vocabulary = build_text_vocabulary([example.text for example in train], settings, seed)
        targets = "".join(example.target.text for example in train)
        length_ratio = min(len(targets) / sum(vocabulary.words.values()), _MAX_LENGTH_RATIO)
        labels = {"target": sorted(set(targets))}
        return vocabulary.model_copy(update={"labels": labels, "length_ratio": length_ratio})

    def build_codec(self, settings: TranslatorSettings, vocabulary: Vocabulary) -> TranslationCodec:
        return TranslationCodec(settings, vocabulary)

    def build_network(
        self, settings: TranslatorSettings, vocabulary: Vocabulary, codec: TranslationCodec
    ) -> EncoderDecoder:
        architectures = {"lstm": LSTMTranslator, "transformer": TransformerTranslator}
        source_embedding = codec.source_field.build_channel()
        network = architectures[settings.architecture](
            settings, source_embedding, codec.target_count, vocabulary.length_ratio
        )
        if not (settings.init_range or network.target.is_meta):  # loading builds on the meta device
            network.init_alignment(*codec.list_shared_ids())
        return network

    def get_channels(
        self, settings: TranslatorSettings, given_features: Iterable[str]
    ) -> dict[str, ChannelKind]:
        return {
            "chars": "lookup",
            **settings.get_feature_channels(),
            **dict.fromkeys(given_features, "lookup"),
        }

    def get_default_probes(
        self, channels: Mapping[str, ChannelKind]
    ) -> tuple[list[str], list[str]]:
        feature_names = [name for name in channels if name not in ("chars", "identity")]
        return feature_names, ["swap", "mean"]

    def get_metrics(self, settings: TranslatorSettings) -> list[Metric[Translation]]:
        return [Bleu(settings.tokenize), CharacterBleu(), ChrF(), LogLikelihood()]

    def select_metrics(self, settings: TranslatorSettings) -> list[Metric[Translation]]:
        """Default to log-likelihood under `held_out_chars`: one kanji hardly affects BLEU."""
        if settings.held_out_chars and settings.metric == "auto":
            settings = settings.model_copy(update={"metric": LogLikelihood.name})
        return super().select_metrics(settings)

    def score_references(
        self,
        predictor: TranslatorPredictor,
        examples: Sequence[Example[Translation]],
        predictions: list[Translation],
    ) -> list[Translation]:
        # A pair with an empty source is not encoded, and gets no likelihood.
        indices = [index for index, example in enumerate(examples) if example.text.tokens]
        surprisal = predictor.compute_surprisal(predictor.encode_examples(examples))
        scored = list(predictions)
        for index, losses in zip(indices, surprisal, strict=True):
            log_likelihood = -float(losses.sum(dtype=float))
            scored[index] = replace(scored[index], reference_log_likelihood=log_likelihood)
        return scored

    def get_breakdowns(self, settings: TranslatorSettings) -> Mapping[str, Breakdown[Translation]]:
        metrics = (Bleu(settings.tokenize), LogLikelihood())
        return {
            "rarest": SentenceBreakdown(group_by_rarest_token, metrics),
            "script": SentenceBreakdown(group_by_script, metrics),
        }

    # Noise

    def split_words(self, text: Text) -> list[str]:
        if text.channels:
            raise UserError(
                "Noise cannot be added to text that gives features with each character, "
                "since the changed characters would have none."
            )
        return split_script_runs("".join(text.tokens))

    def join_words(self, words: Sequence[str]) -> Text:
        return Text("".join(words))

    # Prediction

    def adapt_read_options(self, options: ReadOptions, vocabulary: Vocabulary) -> ReadOptions:
        character_counts = vocabulary.words
        script = detect_script_from_counts(character_counts)
        space_fraction = character_counts.get(" ", 0) / max(1, sum(character_counts.values()))
        is_segmented = script in ("Han", "Japanese") and space_fraction > _SEGMENTED_SPACE_FRACTION
        tokenized = options.tokenized or is_segmented
        return replace(
            options, tokenized=tokenized, known_words=character_counts, scripts=(script, None)
        )

    def predict_stream(
        self,
        predictor: TranslatorPredictor,
        source: Source,
        options: ReadOptions,
        output: OutputOptions,
    ) -> Iterator[str]:
        if output.confidence:
            raise UserError(
                "`confidence=True` is for taggers and parsers. `n_best=1` gives scores."
            )
        if output.n_best and output.n_best > predictor.settings.beam:
            raise UserError(
                f"`n_best={output.n_best}` exceeds the beam size of {predictor.settings.beam}. "
                f"Use `beam={output.n_best}`."
            )
        batches = batch_by_tokens(_stream_texts(source, options), lambda text: len(text.tokens) + 1)
        translations = (*predictor.predict(texts) for texts in batches)
        for line_number, translation in enumerate(translations, 1):
            if not output.n_best:
                yield f"{translation.text}\n"
                continue
            candidates = translation.candidates[: output.n_best] or [Hypothesis("", 0)]
            for rank, (text, score) in enumerate(candidates, 1):
                yield f"{line_number}\t{rank}\t{score:.4f}\t{text}\n"

    def parse_inputs(self, sentences: Sequence[Any], options: ReadOptions) -> list[Text]:
        return [
            _parse_sentence(sentence, sentence_number, options)
            for sentence_number, sentence in enumerate(sentences, 1)
        ]

    def format_prediction(self, prediction: Translation) -> str:
        return prediction.text

    def parse_prediction(
        self, result: Any, text: Text, settings: TranslatorSettings
    ) -> Translation:
        if not isinstance(result, str):
            raise UserError(
                f"The function must return a string for each sentence, not {result!r:.60}."
            )
        return Translation(normalize("NFC", remove_line_breaks(result)))

    # Explanations

    def get_decision_labels(
        self, text: Text, prediction: Translation, settings: TranslatorSettings
    ) -> list[str]:
        return list(prediction.text)

    def score_decisions(
        self, predictor: TranslatorPredictor, variants: Sequence[Text], prediction: Translation
    ) -> np.ndarray:
        dataset = predictor.encode_examples([Example(text, prediction) for text in variants])
        surprisal = np.array(predictor.compute_surprisal(dataset))[:, :-1]  # without the end symbol
        return np.exp(-surprisal).astype(float)


def _stream_texts(source: Source, options: ReadOptions) -> Iterator[Text]:
    if (options.format or get_format_by_extension(source)) not in (None, "text"):
        raise UserError("A translator reads plain text, one sentence or paragraph a line.")
    source_name = get_display_name(source)
    lines = read_lines(
        source, options.encoding, stream=True, encoding_option=options.encoding_option
    )
    if options.format is None:
        advice = "A translator reads one sentence a line. If this is one, use `format=text`."
        lines = reject_conllu(lines, source_name, advice)
    return read_texts(lines, source_name, options)


def _parse_sentence(sentence: Any, sentence_number: int, options: ReadOptions) -> Text:
    if not isinstance(sentence, str) or SURROGATE_PATTERN.search(sentence):
        raise UserError(f"Sentence {sentence_number} is not text: {sentence!r:.60}")
    if len(sentence) > limits.MAX_LINE_CHARACTERS:
        raise UserError(
            f"Sentence {sentence_number} is longer than the limit of "
            f"{limits.MAX_LINE_CHARACTERS:,} characters."
        )
    line = remove_line_breaks(sentence.lstrip("\ufeff"))
    return next(read_texts([line], f"Sentence {sentence_number}", options))
