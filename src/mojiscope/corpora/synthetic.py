"""Synthetic corpora with known generating rules, for the demo and for tests.

Saved studies hash these corpora, so the sequence of random draws must not change.
"""

from pathlib import Path
from random import Random
from typing import NamedTuple

from mojiscope.chars.unihan import get_ideograph_features
from mojiscope.corpora.conllu import Sentence
from mojiscope.io.writing import write_text

SYNTHESIS_BY_LANGUAGE = {
    "isolating": 0.0,
    "analytic": 0.2,
    "mixed": 0.4,
    "inflecting": 0.6,
    "synthetic": 0.8,
    "agglutinative": 1.0,
}
"""The fraction of content words that take suffixes, by language name."""
TRANSLATIONS_BY_RADICAL = dict(zip("水木火金言手心口", "河树光铁说拿想吃", strict=True))
"""The translation of every kanji with a given radical, in the synthetic parallel corpus."""

_MARKER_COUNTS = {"NOUN": 4, "VERB": 4, "ADJ": 2, "ADV": 2}
_MARKER_TAGS = {"NOUN": "ADP", "VERB": "AUX", "ADJ": "DET", "ADV": "PART"}
_MARKER_RELATIONS = {"NOUN": "case", "VERB": "aux", "ADJ": "det", "ADV": "advmod"}
_CONTENT_RELATIONS = {"VERB": "root", "ADJ": "amod", "ADV": "advmod"}
_NOUN_RELATIONS = ("nsubj", "obj", "iobj", "obl")
_FREE_WORD_COUNT = 120
_CJK_CODE_POINTS = range(0x4E00, 0x9FA6)


class _Word(NamedTuple):
    form: str
    tag: str
    head_index: int | None
    """The head's index among the content words; None for the root."""
    relation: str


class _SentenceGenerator:
    """Generate sentences with free phrase order, in which each content word has a marker.

    With probability `synthesis`, a content word is a random stem whose suffixes give its part of
    speech, so a model must read its characters. Otherwise it comes from a small closed vocabulary,
    and its marker is a separate word.
    """

    def __init__(self, synthesis: float, seed: str) -> None:
        self._rng = Random(seed)
        self._synthesis = synthesis
        syllables = [f"{consonant}{vowel}n" for consonant in "bdfhjvz" for vowel in "aeiou"]
        syllables = self._rng.sample(syllables, 16)
        self._markers = {
            tag: [syllables.pop() for _ in range(count)] for tag, count in _MARKER_COUNTS.items()
        }
        stems = list(dict.fromkeys(self._sample_stem() for _ in range(_FREE_WORD_COUNT)))
        self._free_words = {
            tag: stems[index :: len(_MARKER_TAGS)] for index, tag in enumerate(_MARKER_TAGS)
        }

    def sample_sentence(self) -> Sentence:
        """Return a sentence annotated with UPOS, HEAD and DEPREL."""
        content_tags = self._sample_content_tags()
        words: list[_Word] = []
        content_word_ids = []
        for index in range(len(content_tags)):
            content_word_ids.append(len(words) + 1)
            words += self._sample_marked_word(content_tags, index)
        words.append(_Word(".", "PUNCT", content_tags.index("VERB"), "punct"))
        forms, tags, head_indices, relations = zip(*words, strict=True)
        heads = ["0" if index is None else str(content_word_ids[index]) for index in head_indices]
        sentence = Sentence.from_words(forms, ["generated = yes", f"text = {' '.join(forms)}"])
        sentence.set_column("upos", tags)
        sentence.set_column("head", heads)
        sentence.set_column("deprel", relations)
        return sentence

    def _sample_stem(self) -> str:
        return "".join(self._rng.choice("ptkmslrgw") + self._rng.choice("aeiou") for _ in range(2))

    def _sample_content_tags(self) -> list[str]:
        """Return the tags of a verb, an optional adverb and one to three noun phrases, shuffled."""
        phrases = [["VERB"]]
        if self._rng.randint(0, 1):
            phrases.append(["ADV"])
        for _ in range(self._rng.randint(1, 3)):
            is_bare_noun = self._rng.randint(0, 1)
            phrases.append(["NOUN"] if is_bare_noun else ["ADJ", "NOUN"])
        return [tag for phrase in self._rng.sample(phrases, len(phrases)) for tag in phrase]

    def _sample_marked_word(self, content_tags: list[str], index: int) -> list[_Word]:
        """Return the word for `content_tags[index]`, and its marker if that is a separate word."""
        tag = content_tags[index]
        marker_index = self._rng.randrange(len(self._markers[tag]))
        marker = self._markers[tag][marker_index]
        relation = _NOUN_RELATIONS[marker_index] if tag == "NOUN" else _CONTENT_RELATIONS[tag]
        if tag == "VERB":
            head_index = None
        elif tag == "ADJ":
            head_index = index + 1
        else:
            head_index = content_tags.index("VERB")
        if self._rng.random() < self._synthesis:
            stem = self._sample_stem()
            suffix = self._rng.choice(("la", "mi", "su"))
            return [_Word(stem + suffix + marker, tag, head_index, relation)]
        return [
            _Word(self._rng.choice(self._free_words[tag]), tag, head_index, relation),
            _Word(marker, _MARKER_TAGS[tag], index, _MARKER_RELATIONS[tag]),
        ]


def write_treebank(directory: Path, synthesis: float, sentence_count: int = 300) -> Path:
    """Write a treebank to `directory`, and return `directory`.

    `synthesis` is the fraction of content words that take suffixes. The train split has
    `sentence_count` sentences; dev and test have half as many.
    """
    generator = _SentenceGenerator(synthesis, f"language {synthesis}")
    split_sizes = {"train": sentence_count, "dev": sentence_count // 2, "test": sentence_count // 2}
    for split, size in split_sizes.items():
        sentences = (str(generator.sample_sentence()) for _ in range(size))
        write_text(directory / f"{split}.conllu", sentences)
    return directory


def write_parallel(directory: Path, pair_count: int = 2000, kanji_per_radical: int = 60) -> Path:
    """Write a ja-zh corpus with `pair_count` training pairs to `directory`, and return `directory`.

    A kanji's radical alone determines its translation. Each split has its own `kanji_per_radical`
    kanji of each radical, so a model without the radical feature cannot generalize.
    """
    rng = Random("parallel")
    kanji_by_radical: dict[str, list[str]] = {radical: [] for radical in TRANSLATIONS_BY_RADICAL}
    for character in map(chr, _CJK_CODE_POINTS):
        radical = get_ideograph_features(character).radical
        if radical in kanji_by_radical:
            kanji_by_radical[radical].append(character)
    split_sizes = {"train": pair_count, "dev": 100, "test": 200}
    split_count = len(split_sizes)
    samples = [
        rng.sample(kanji, split_count * kanji_per_radical) for kanji in kanji_by_radical.values()
    ]
    for index, (split, size) in enumerate(split_sizes.items()):
        split_kanji = [character for sample in samples for character in sample[index::split_count]]
        pairs = [_sample_pair(rng, split_kanji) for _ in range(size)]
        write_text(directory / f"{split}.ja", [source for source, _ in pairs])
        write_text(directory / f"{split}.zh", [target for _, target in pairs])
    return directory


def _sample_pair(rng: Random, kanji: list[str]) -> tuple[str, str]:
    """Return a source line of two to five of `kanji` with particles, and its target line."""
    words = rng.choices(kanji, k=rng.randint(2, 5))
    source = "".join(word + rng.choice(("の", "と", "", "")) for word in words)
    target = "".join(
        TRANSLATIONS_BY_RADICAL[get_ideograph_features(word).radical] for word in words
    )
    return f"{source}。\n", f"{target}。\n"
