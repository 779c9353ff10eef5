"""A corpus's size, script, word length, diversity and morphology."""

import re
import string
from collections import Counter
from collections.abc import Callable, Mapping
from unicodedata import category, normalize

import regex

from mojiscope.chars.scripts import detect_main_script, get_writing_system
from mojiscope.corpora.corpus import Corpus
from mojiscope.corpora.examples import count_characters
from mojiscope.corpora.treebank import read_treebank
from mojiscope.io.schema import Schema
from mojiscope.stats.diversity import compute_entropy, estimate_type_count

SAMPLE_SIZE = 1000
"""The number of words at which corpora are compared, since types grow more slowly than tokens."""
_MIN_LEMMA_COVERAGE = 0.9
_GRAPHEME = regex.compile(r"\X")
_UD_FILE_PREFIX = re.compile(r"(?P<code>[a-z]{2,3})(?:_\w+)?-ud-")
_ASCII_PUNCTUATION = frozenset(string.punctuation)
_WORD_STATISTICS = (
    *("mean_word_length", "syntactic_word_length", "grapheme_length", "decomposed_length"),
    "type_token_ratio",
)

LENGTH_UNITS: dict[str, Callable[[str], int]] = {
    "characters": len,
    "graphemes": lambda word: len(_GRAPHEME.findall(word)),
    "decomposed": lambda word: len(normalize("NFD", word)),
}
"""Word length functions by unit. 한 is one character and three decomposed; கி is one grapheme."""


class Description(Schema):
    """Statistics of a corpus, over all its splits. Those that its text cannot give are None."""

    corpus: str
    language: str
    """The language code in the file names, or else the corpus name."""
    sentences: int
    words: int
    """For raw text without spaces between its words, the number of characters."""
    mean_word_length: float | None
    """As Kurosawa and Yanaka count it: code points, over words and multiword tokens alike,
    excluding only the forms that are one ASCII punctuation mark."""
    syntactic_word_length: float | None
    """Code points, over syntactic words that are not all punctuation or symbols."""
    grapheme_length: float | None
    """The same words, in graphemes."""
    decomposed_length: float | None
    """The same words, in code points after canonical decomposition."""
    script: str
    writing_system: str
    type_token_ratio: float | None = None
    """The expected share of distinct lower-case forms among `SAMPLE_SIZE` of the same words."""
    character_entropy: float | None = None
    """The entropy of the characters of the same words, in bits."""
    morphological_richness: float | None = None
    """The expected distinct forms per distinct lemma, in a sample of the same size."""
    features_per_word: float | None = None
    """The mean number of items in FEATS, over the same words."""


def describe_treebank(corpus: Corpus) -> Description:
    """Read every split of `corpus`, and return its statistics."""
    sentence_count = 0
    analysis_counts: Counter[tuple[str, str, str]] = Counter()
    multiword_counts: Counter[str] = Counter()
    for split in corpus.splits:
        for sentence in read_treebank(corpus, split):
            sentence_count += 1
            lemmas = sentence.get_column("lemma")
            features = sentence.get_column("feats")
            analysis_counts.update(zip(sentence.get_forms(), lemmas, features, strict=True))
            if multiword_forms := sentence.get_multiword_forms():
                multiword_counts.update(multiword_forms)
    word_counts: Counter[str] = Counter()
    for (form, _, _), count in analysis_counts.items():
        word_counts[form] += count
    description = describe_words(corpus.name, infer_language(corpus), sentence_count, word_counts)
    surface_length = _compute_surface_length(word_counts + multiword_counts)
    updates = {"mean_word_length": surface_length, **_measure_morphology(analysis_counts)}
    return description.model_copy(update=updates)


def describe_words(
    corpus_name: str, language: str, sentence_count: int, word_counts: Mapping[str, int]
) -> Description:
    """Return the statistics that follow from `word_counts` alone, for a corpus of any format."""
    lexical_counts = {word: count for word, count in word_counts.items() if _is_lexical(word)}
    character_counts = count_characters(lexical_counts)
    script = detect_main_script(character_counts)
    return Description(
        corpus=corpus_name,
        language=language,
        sentences=sentence_count,
        words=sum(word_counts.values()),
        mean_word_length=_compute_surface_length(word_counts),
        syntactic_word_length=_compute_mean_length(lexical_counts, "characters"),
        grapheme_length=_compute_mean_length(lexical_counts, "graphemes"),
        decomposed_length=_compute_mean_length(lexical_counts, "decomposed"),
        script=script,
        writing_system=get_writing_system(script),
        type_token_ratio=_compute_type_token_ratio(lexical_counts),
        character_entropy=compute_entropy(character_counts.values()),
    )


def describe_characters(
    corpus_name: str, language: str, sentence_count: int, character_counts: Mapping[str, int]
) -> Description:
    """Return the statistics of a text whose words are unknown, from its `character_counts`."""
    description = describe_words(corpus_name, language, sentence_count, character_counts)
    return description.model_copy(update=dict.fromkeys(_WORD_STATISTICS))


def _compute_surface_length(word_counts: Mapping[str, int]) -> float:
    """Return the mean length of the words in `word_counts`, without single ASCII marks."""
    kept = {word: count for word, count in word_counts.items() if word not in _ASCII_PUNCTUATION}
    return _compute_mean_length(kept, "characters")


def _compute_type_token_ratio(word_counts: Mapping[str, int]) -> float | None:
    form_counts: Counter[str] = Counter()
    for word, count in word_counts.items():
        form_counts[word.lower()] += count
    if form_counts.total() < SAMPLE_SIZE:
        return None
    return estimate_type_count(form_counts.values(), SAMPLE_SIZE) / SAMPLE_SIZE


def _measure_morphology(analysis_counts: Mapping[tuple[str, str, str], int]) -> dict[str, float]:
    """Return the statistics that the counts of each (form, lemma, FEATS) suffice for, by name."""
    word_count = 0
    feature_count = 0
    lemma_counts: Counter[str] = Counter()
    form_counts: Counter[tuple[str, str]] = Counter()
    for (form, lemma, features), count in analysis_counts.items():
        if not _is_lexical(form):
            continue
        word_count += count
        if features != "_":
            feature_count += count * len(features.split("|"))
        if lemma != "_":
            lemma_counts[lemma.lower()] += count
            form_counts[form.lower(), lemma.lower()] += count
    statistics = {}
    if feature_count:
        statistics["features_per_word"] = feature_count / word_count
    # Some treebanks give lemmas for function words only, which are not a sample of the text.
    if lemma_counts.total() >= max(SAMPLE_SIZE, _MIN_LEMMA_COVERAGE * word_count):
        form_type_count = estimate_type_count(form_counts.values(), SAMPLE_SIZE)
        lemma_type_count = estimate_type_count(lemma_counts.values(), SAMPLE_SIZE)
        statistics["morphological_richness"] = form_type_count / lemma_type_count
    return statistics


def _is_lexical(word: str) -> bool:
    """Return whether `word` has a character that is neither punctuation nor a symbol."""
    return any(category(character)[0] not in "PS" for character in word)


def infer_language(corpus: Corpus) -> str:
    """Return the language code in the first file name of `corpus`, or else its name."""
    paths = next(iter(corpus.splits.values()))
    match = _UD_FILE_PREFIX.match(paths[0].name)
    return match["code"] if match else corpus.name


def _compute_mean_length(word_counts: Mapping[str, int], unit: str) -> float:
    """Return the mean length in `unit` of the words, weighted by `word_counts`."""
    measure_length = LENGTH_UNITS[unit]
    total_length = sum(measure_length(word) * count for word, count in word_counts.items())
    return total_length / max(1, sum(word_counts.values()))
