"""Model inputs, targets and predictions."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

TEXT_CHANNEL = "text"
"""Names the tokens themselves, so that a probe of it changes what every channel reads."""

_DEFAULT_LABELS = dict.fromkeys(["tags", "heads", "relations"])


class Text(NamedTuple):
    """One input sentence: its tokens in NFC, without annotation."""

    tokens: Sequence[str]
    """Words, or for the translator characters."""
    channels: Mapping[str, Sequence[str]] = frozendict()
    """Symbols that replace `tokens` for a channel: a probe's output, or a feature column."""
    raw: str | None = None
    """The string that `tokens` were split from, if its spacing is known."""

    def get_channel(self, channel: str) -> Sequence[str]:
        """Return the input of `channel`, one symbol per token."""
        return self.channels.get(channel, self.tokens)

    def replace_channel(self, channel: str, symbols: Sequence[str]) -> Text:
        """Return a copy in which `symbols` are the input of `channel`."""
        return self._replace(channels={**self.channels, channel: symbols})

    def join_channel(self, channel: str) -> str:
        """Return the input of `channel` as one string, spaced as `raw` or else by single spaces."""
        symbols = self.get_channel(channel)
        if self.raw is None:
            return " ".join(symbols)
        parts = []
        end = 0
        for token, symbol in zip(self.tokens, symbols, strict=True):
            start = self.raw.index(token, end)
            parts += [self.raw[end:start], symbol]
            end = start + len(token)
        return "".join(parts)

    def compute_hash(self) -> bytes:
        """Return an 8-byte hash of `tokens`."""
        return hashlib.blake2b("\t".join(self.tokens).encode(), digest_size=8).digest()


def flatten_channel(texts: Iterable[Text], channel: str) -> list[str]:
    """Concatenate the input symbols of `channel` over `texts`."""
    return [*text.get_channel(channel) for text in texts]


def count_characters(word_counts: Mapping[str, int]) -> Counter[str]:
    """Return the frequency of each character in a text with these `word_counts`."""
    character_counts: Counter[str] = Counter()
    for word, count in word_counts.items():
        for character in word:
            character_counts[character] += count
    return character_counts


@dataclass(frozen=True, slots=True, repr=False)
class Annotation:
    """A sentence's labels, one per word, under keys such as `tags`, `heads` and `relations`.

    Head 0 is the root.
    """

    labels: Mapping[str, list[Any]]
    confidence: Mapping[str, list[float]] = field(default=frozendict(), compare=False)
    """From a model: each word's probability, by the name of the target field."""
    cluster: str | None = field(default=None, compare=False)
    """Of a gold sentence: its document. See `get_cluster`."""

    @property
    def words(self) -> list[str] | None:
        """From a pipeline: the words that the other labels belong to."""
        return self.labels.get("words")

    @property
    def lemmas(self) -> list[str] | None:
        return self.labels.get("lemmas")

    @property
    def tags(self) -> list[str] | None:
        return self.labels.get("tags")

    @property
    def heads(self) -> list[int] | None:
        return self.labels.get("heads")

    @property
    def relations(self) -> list[str] | None:
        return self.labels.get("relations")

    @property
    def tag_confidence(self) -> list[float] | None:
        return self.confidence.get("tags")

    @property
    def arc_confidence(self) -> list[float] | None:
        """The joint probability of each word's head and relation."""
        return self.confidence.get("trees")

    def __repr__(self) -> str:
        arguments = ", ".join(f"{key}={values!r}" for key, values in self.labels.items())
        return f"Annotation({arguments})"

    def serialize(self) -> str:
        """Return the text that fingerprints hash. It must not change if a name here does."""
        labels = _DEFAULT_LABELS | dict(sorted(self.labels.items()))
        arguments = ", ".join(f"{key}={values!a}" for key, values in labels.items())
        return f"Annotation({arguments})"


class Hypothesis(NamedTuple):
    """A candidate translation and its log-probability, normalized for length."""

    text: str
    score: float


@dataclass(frozen=True, slots=True)
class Translation:
    """A translation. A predicted one also has the beam's `candidates`, best first."""

    text: str
    candidates: tuple[Hypothesis, ...] = field(default=(), repr=False, compare=False)
    language: str | None = field(default=None, repr=False, compare=False)
    """The language code of a reference, if its corpus gives one."""
    cluster: str | None = field(default=None, repr=False, compare=False)
    """Of a reference: the name of its group of dependent sentences. See `get_cluster`."""
    reference_log_likelihood: float | None = field(default=None, repr=False, compare=False)
    """Of a prediction that is being scored: what its model gives the reference, in nats."""

    def serialize(self) -> str:
        """Return the text that fingerprints hash. It must not change if a name here does."""
        return f"Translation(text={self.text!a})"


@dataclass(frozen=True, slots=True)
class Label:
    """The class of a whole sentence. A model gives an empty sentence the empty `name`."""

    name: str
    probabilities: Mapping[str, float] = field(default=frozendict(), repr=False, compare=False)
    """From a model: the probability of each class."""
    cluster: str | None = field(default=None, repr=False, compare=False)
    """Of a gold label: the name of its group of dependent sentences. See `get_cluster`."""

    @property
    def confidence(self) -> float | None:
        return self.probabilities.get(self.name)

    def serialize(self) -> str:
        """Return the text that fingerprints hash. It must not change if a name here does."""
        return f"Label(name={self.name!a})"


class Example[A](NamedTuple):
    """An input sentence and its gold target."""

    text: Text
    target: A


def get_cluster(target: object) -> str | None:
    """Return the optional attribute `cluster` of a gold `target` of any task.

    Test sentences with the same cluster, such as a document, are resampled together. A sentence
    with None is resampled alone. Clusters are not part of a fingerprint.
    """
    return getattr(target, "cluster", None)


class Serializable(Protocol):
    """A gold target that can be hashed."""

    def serialize(self) -> str:
        """Return the target as ASCII. Saved run names depend on this text."""


def fingerprint_examples[A: Serializable](examples: Iterable[Example[A]]) -> str:
    """Hash `examples`, independently of their file, encoding and compression."""
    digest = hashlib.sha256()
    for text, target in examples:
        overrides = sorted(text.channels.items())
        digest.update(f"({text.tokens!a}, {overrides!a}, {target.serialize()})".encode())
    return digest.hexdigest()[:16]
