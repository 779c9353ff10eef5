"""The words that explain tasks, metrics, channels, probes and predictors to a reader."""

from typing import NamedTuple

from mojiscope.analysis.results import BENEFIT_PROBE
from mojiscope.corpora.examples import TEXT_CHANNEL
from mojiscope.metrics.likelihood import LogLikelihood
from mojiscope.probing.probes import parse_noise_name
from mojiscope.reports.precision import format_rate
from mojiscope.tasks.registry import TASKS

_METRICS = {
    "UPOS": "part-of-speech accuracy (UPOS)",
    "UAS": "unlabelled attachment score (UAS)",
    "LAS": "labelled attachment score (LAS)",
    "F1": "F1 score",
    "BLEU": "BLEU score",
    "charBLEU": "character-level BLEU score",
}
_PROBE_CLAUSES = {
    "mean": "every {unit}'s {input} is replaced by one average vector",
    "unseen": "every {unit}'s {input} is masked with a symbol that training never saw",
    "unseen-fixed": "every {unit}'s {input} and length are masked",
    "swap": "each {unit}'s {input} is replaced by another {unit}'s",
    "swap-matched": "each {unit}'s {input} is replaced by that of a similar {unit}",
    "shuffle": "the characters of each {unit} are shuffled",
    "random": "each {unit}'s {input} is replaced by a random one",
    "prefix": "the start of each {unit} is masked",
    "suffix": "the end of each {unit} is masked",
    BENEFIT_PROBE: "the model is trained again without {subject}",
}
_NOISE = {
    "transpose": "transposed letters",
    "drop": "dropped letters",
    "double": "doubled letters",
    "shuffle-interior": "shuffled inner letters",
    "lowercase": "lower-cased words",
    "strip-diacritics": "stripped diacritics",
    "full-width": "full-width forms",
    "half-width": "half-width forms",
    "other-kana": "kana of the other syllabary",
    "same-radical": "wrong kanji of the same radical",
    "other-radical": "wrong kanji of another radical",
    "resegment": "words split into single characters",
}
_PREDICTORS = {
    "mean_word_length": "word length",
    "type_token_ratio": "type-token ratio",
    "unknown_rate": "share of unknown words",
    "train_words": "training size",
}


class ChangeTerms(NamedTuple):
    """The nouns for a score's getting `worse` and `better`. With an `s`, they are verbs."""

    worse: str
    better: str


def get_model_noun(task: str) -> str:
    """Return what a model of `task` is called. A saved study may have a task that is missing."""
    return TASKS[task].model_noun or task if task in TASKS else task


def is_translation(task: str) -> bool:
    """Return whether the tokens of `task` are the characters of parallel text."""
    return task in TASKS and TASKS[task].reads_parallel_text


def describe_metric(metric: str) -> str:
    """Return a noun phrase for `metric`."""
    return _METRICS.get(metric, metric)


def get_metric_unit(metric: str) -> str:
    """Return the plural noun for a difference in `metric`."""
    return "nats" if metric == LogLikelihood.name else "points"


def describe_channel(channel: str) -> str:
    """Return what `channel` reads, as the object of `relies on`."""
    subjects = {"chars": "characters", TEXT_CHANNEL: "intact text"}
    return subjects.get(channel, f"the {channel} input")


def describe_noise(noise: str) -> str:
    """Return a noun phrase for the kind of noise `noise`."""
    return _NOISE.get(noise, f"the noise “{noise}”")


def describe_probe(probe: str, channel: str, task: str) -> str:
    """Return a clause that says what `probe` does to `channel` of a model of `task`."""
    noise, rate = parse_noise_name(probe)
    if channel == TEXT_CHANNEL and noise in _NOISE:
        rate_phrase = f" at a rate of {format_rate(rate)}" if rate < 1 else ""
        return f"the text has {_NOISE[noise]}{rate_phrase}"
    unit = "character" if is_translation(task) else "word"
    input_name = f"{channel} input"
    if channel in ("chars", TEXT_CHANNEL):
        input_name = "identity" if is_translation(task) else "spelling"
    subject = describe_channel(channel)
    if template := _PROBE_CLAUSES.get(probe.partition(":")[0]):
        return template.format(unit=unit, input=input_name, subject=subject)
    return f"the probe “{probe}” rewrites each {unit}'s {input_name}"


def describe_predictor(column: str) -> str:
    """Return a noun phrase for the predictor `column`."""
    return _PREDICTORS.get(column, column.replace("_", " "))
