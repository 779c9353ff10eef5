"""The translator's settings and presets."""

from typing import ClassVar

from pydantic import field_validator

from mojiscope.settings.base import Settings
from mojiscope.settings.seq2seq import Seq2SeqSettings
lazy from mojiscope.metrics.sacrebleu_adapter import TOKENIZER_NAMES


class TranslatorSettings(Seq2SeqSettings):
    """The translator."""

    DECODING: ClassVar[tuple[str, ...]] = (*Seq2SeqSettings.DECODING, "tokenize")
    NEVER_HASHED: ClassVar[tuple[str, ...]] = (*Settings.NEVER_HASHED, "tokenize")
    SCORING: ClassVar[tuple[str, ...]] = (*Settings.SCORING, "tokenize")

    tokenize: str = "auto"
    """BLEU's tokenizer: `jieba` or one of sacreBLEU's. `auto` follows the target language."""

    @field_validator("tokenize")
    @classmethod
    def _check_tokenizer(cls, name: str) -> str:
        if name != "auto" and name not in TOKENIZER_NAMES:
            raise ValueError(f"tokenize must be auto, {', '.join(TOKENIZER_NAMES)}, not {name!r}")
        return name


PRESETS = {
    "default": TranslatorSettings(
        epochs=8,
        patience=None,
        batch_size=64,
        batch_tokens=1200,
        group_by_length=True,
        learning_rate=0.004,
        schedule="linear",
        clip=1,
        average=0,
        precision="bfloat16",
        char_size=256,
        char_dropout=0.5,
    ),
    # Zhang and Matsumoto, with OpenNMT's defaults for the values that they do not specify.
    "paper": TranslatorSettings(
        epochs=13,
        patience=None,
        batch_size=10,
        batch_tokens=None,
        scale_batches=False,
        group_by_length=True,
        optimizer="sgd",
        learning_rate=1,
        schedule="halving",
        clip=1,
        average=0,
        precision="bfloat16",
        char_size=512,
        char_dropout=0,
        hidden_size=512,
        target_size=512,
        decoder_layers=2,
        dropout=0.8,
        tie_embeddings=False,
        label_smoothing=0,
        init_range=0.1,
        length_penalty=0,
        repetition_guard=False,
    ),
    "transformer": TranslatorSettings(
        architecture="transformer",
        epochs=5,
        patience=None,
        batch_size=64,
        batch_tokens=1200,
        group_by_length=True,
        learning_rate=0.0025,
        beta2=0.98,
        schedule="linear",
        warmup=0.1,
        clip=1,
        average=0,
        precision="bfloat16",
        char_size=192,
        char_dropout=0.5,
        hidden_size=192,
        target_size=192,
        feedforward_size=384,
        encoder_layers=4,
        decoder_layers=2,
    ),
}
