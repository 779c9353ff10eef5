"""The symbols, counts and labels that a model saves from its training data."""

import base64
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import batched
from typing import Annotated, Any

from pydantic import Field

from mojiscope.chars.features import Feature, FeatureRequest
from mojiscope.corpora.examples import Text, count_characters, flatten_channel
from mojiscope.data.respelling import Respelling
from mojiscope.errors import UserError
from mojiscope.io.schema import Schema
from mojiscope.logging import log
from mojiscope.settings.base import Settings, Size

UNKNOWN_ID = 0
"""The id of every symbol that is not in the training data."""

_SENTENCE_KEY_BYTES = 8

_Counts = dict[str, Annotated[int, Field(ge=1, lt=2**53)]]
_Label = Annotated[str, Field(pattern=r"^[^\n\r]+$")]


class PretrainedVectors(Schema):
    """The words that have pretrained vectors."""

    words: list[str]
    size: Size
    matrix: Any = Field(default=None, exclude=True)
    """(word_count, size), to initialize a network. A saved model has it among its weights."""


class Vocabulary(Schema):
    """The input symbols with their training counts, and the labels that the model can predict."""

    words: _Counts
    characters: _Counts
    """As the `chars` channel reads them, after `respelling`."""
    features: list[Feature]
    sentences: Annotated[str, Field(pattern=r"^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/=]{4})?$")]
    """The concatenated `Text.compute_hash` of the training sentences, in base64."""
    labels: dict[str, Annotated[list[_Label], Field(min_length=1)]] = Field(default_factory=dict)
    vectors: PretrainedVectors | None = None
    encoder_size: Annotated[int, Field(ge=1, le=2**16)] | None = None
    encoder_commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")] | None = None
    """The hub commit from which the encoder is downloaded again."""
    length_ratio: Annotated[float, Field(gt=0, le=1000)] = 1
    """The ratio of the target length to the input length."""
    unseen_character: str | None = Field(default=None, exclude=True)
    """For a model whose training `characters` are unknown: one that its tokenizer lacks."""
    respelling: Respelling | None = Field(default=None, exclude_if=lambda value: value is None)
    dropped_words: list[str] = Field(default_factory=list, exclude_if=lambda words: not words)
    """The training words that `target_unknown_rate` hides from the `word` channel."""

    def count_known_words(self, normalize: Callable[[str], str]) -> WordCounts:
        """Return the counts of the words that the `word` channel knows, keyed by `normalize`."""
        dropped = set(self.dropped_words)
        known = {word: count for word, count in self.words.items() if word not in dropped}
        return WordCounts(known, normalize)

    def count_spellings(self) -> Mapping[str, int]:
        """Return the counts of the training words as the `chars` channel reads them."""
        if self.respelling is None:
            return self.words
        return {self.respelling.encode(word): count for word, count in self.words.items()}

    def count_text_characters(self) -> Mapping[str, int]:
        """Return the training counts of characters as the text has them, before `respelling`."""
        return count_characters(self.words) if self.respelling else self.characters

    def respell_texts(self, texts: Sequence[Text]) -> Sequence[Text]:
        """Give the `chars` channel of `texts` its `respelling`, unless a probe has set it."""
        if self.respelling is None:
            return texts
        encode = cache(self.respelling.encode)
        respelled = []
        for text in texts:
            if "chars" in text.channels:
                respelled.append(text)
            else:
                respelled.append(text.replace_channel("chars", list(map(encode, text.tokens))))
        return respelled

    def count_overlap(self, texts: Sequence[Text]) -> int:
        """Count the `texts` that also occur in the training data."""
        keys = [text.compute_hash() for text in texts]
        key_bytes = base64.b64decode(self.sentences)
        training_keys = map(bytes, batched(key_bytes, _SENTENCE_KEY_BYTES, strict=False))
        shared_keys = set(keys).intersection(training_keys)
        return sum(key in shared_keys for key in keys)


class WordCounts(Mapping[str, int]):
    """Training counts of words, merged and looked up by the key that `normalize` gives."""

    def __init__(self, words: Mapping[str, int], normalize: Callable[[str], str]) -> None:
        self.normalize = normalize
        self.counts_by_key: dict[str, int] = {}
        for word, count in words.items():
            key = normalize(word)
            self.counts_by_key[key] = self.counts_by_key.get(key, 0) + count

    def __getitem__(self, word: str) -> int:
        return self.counts_by_key[self.normalize(word)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.counts_by_key)

    def __len__(self) -> int:
        return len(self.counts_by_key)

    def compute_unknown_rate(self, texts: Sequence[Text]) -> float:
        """Return the percentage of the tokens of `texts` that have no count."""
        token_counts = Counter(token for text in texts for token in text.tokens)
        unknown_count = sum(count for token, count in token_counts.items() if token not in self)
        return 100 * unknown_count / max(1, token_counts.total())


def build_text_vocabulary(texts: Sequence[Text], settings: Settings, seed: int) -> Vocabulary:
    """Count the words and characters of `texts`, and fit the features in `settings` to them.

    `seed` determines the permutation of a feature that has the random control.
    """
    word_counts: Counter[str] = Counter()
    for text in texts:
        word_counts.update(text.tokens)
    character_counts = count_characters(word_counts)

    features = [
        _build_feature(request, settings.features_encoding, character_counts, seed)
        for request in settings.get_feature_requests()
    ]
    for column in texts[0].channels:
        symbols = set(flatten_channel(texts, column))
        features.append(Feature(name=column, kind="column").fit_values(symbols))

    sentence_keys = sorted({text.compute_hash() for text in texts})
    return Vocabulary(
        words=word_counts,
        characters=character_counts,
        features=features,
        sentences=base64.b64encode(b"".join(sentence_keys)).decode(),
    )


def _build_feature(
    request: FeatureRequest, encoding: str, character_counts: Mapping[str, int], seed: int
) -> Feature:
    """Build the feature of `request`, fit it to `character_counts`, and report its coverage."""
    feature = Feature.from_request(request, encoding)
    if "random" in request.controls:
        feature = feature.permute_values(character_counts, seed)
    coverage = feature.compute_coverage(character_counts)
    if request.file and not coverage:
        raise UserError(f"{request.file} covers none of the training characters.")
    if request.file or coverage < 100:
        log.warning("The feature %s covers %.1f%% of training characters.", feature.name, coverage)
    return feature.fit_values(character_counts)
