"""The input channels of the token model: their fields, and their pretrained resources."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mojiscope.data.vocabulary import PretrainedVectors, Vocabulary
from mojiscope.logging import log
from mojiscope.pretrained import encoder_files
from mojiscope.pretrained.vectors import read_vectors
from mojiscope.settings.base import ChannelKind
from mojiscope.settings.token_model import TokenModelSettings
lazy from mojiscope.data.fields import InputField
lazy from mojiscope.models.channels.char_cnn import CharCNNField
lazy from mojiscope.models.channels.char_lstm import CharLSTMField
lazy from mojiscope.models.channels.char_ngrams import CharNgramField
lazy from mojiscope.models.channels.encoder import EncoderField
lazy from mojiscope.models.channels.vectors import VectorsField
lazy from mojiscope.models.channels.word import WordField


def list_channels(settings: TokenModelSettings) -> dict[str, ChannelKind]:
    """Return the channels that `settings` enables, in the order of `build_input_fields`."""
    channels: dict[str, ChannelKind] = {}
    if settings.word:
        channels["word"] = "lookup"
    if settings.vectors:
        channels["vectors"] = "lookup"
    if settings.encoder:
        channels["encoder"] = "lookup"
    if settings.chars:
        channels["chars"] = "spelling"
    return channels | settings.get_feature_channels()


def build_input_fields(settings: TokenModelSettings, vocabulary: Vocabulary) -> list[InputField]:
    """Return the field of each channel whose vector is concatenated into a word's."""
    fields: list[InputField] = []
    if settings.word:
        fields.append(WordField(settings, vocabulary))
    if vocabulary.vectors:
        fields.append(VectorsField(vocabulary.vectors))
    if settings.encoder and vocabulary.encoder_size:
        fields.append(
            EncoderField(settings.encoder, vocabulary.encoder_size, vocabulary.encoder_commit)
        )
    if settings.chars:
        fields.append(_build_spelling_field(settings, vocabulary))
    return fields


def _build_spelling_field(settings: TokenModelSettings, vocabulary: Vocabulary) -> InputField:
    match settings.char_encoder:
        case "lstm":
            return CharLSTMField(settings, vocabulary)
        case "cnn":
            return CharCNNField(settings, vocabulary)
        case "ngrams":
            return CharNgramField(settings, vocabulary)


def add_pretrained_channels(vocabulary: Vocabulary, settings: TokenModelSettings) -> Vocabulary:
    """Return `vocabulary` with the word vectors and the encoder that `settings` names."""
    updates: dict[str, Any] = {}
    if settings.vectors:
        updates["vectors"] = _load_vectors(Path(settings.vectors), settings, vocabulary.words)
    if settings.encoder:
        pinned_name = encoder_files.pin_encoder(settings.encoder)
        updates["encoder_size"] = encoder_files.get_vector_size(pinned_name)
        updates["encoder_commit"] = encoder_files.get_commit(pinned_name)
    return vocabulary.model_copy(update=updates)


def _load_vectors(
    path: Path, settings: TokenModelSettings, word_counts: Mapping[str, int]
) -> PretrainedVectors:
    required_words = {*word_counts, *map(str.lower, word_counts)}
    words, matrix = read_vectors(
        path, required_words, settings.vectors_limit, settings.vectors_encoding
    )
    known_words = set(words)
    covered_count = sum(
        count
        for word, count in word_counts.items()
        if word in known_words or word.lower() in known_words
    )
    coverage = 100 * covered_count / sum(word_counts.values())
    log.warning(
        "Kept %s vectors, which cover %.1f%% of training words.", f"{len(words):,}", coverage
    )
    values = {"words": words, "size": matrix.shape[1], "matrix": matrix}
    return PretrainedVectors.from_user_input(values, "vectors")
