"""Collections of corpora: a directory of corpora, or a release of UD."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from mojiscope.corpora.corpus import Corpus
from mojiscope.corpora.description import Description
from mojiscope.corpora.downloads import expand_corpus_name
from mojiscope.errors import CorpusNotFoundError, UserError
from mojiscope.io.text import expand_user_path
from mojiscope.logging import log

type CorpusOpener = Callable[[str | Path], Corpus]


def open_corpora(sources: Iterable[str | Path], open_corpus: CorpusOpener) -> list[Corpus]:
    """Call `open_corpus` on each corpus in `sources`, paths or names, and remove duplicates."""
    corpora: dict[str, Corpus] = {}
    for source in sources:
        for name in expand_corpus_name(str(source)):
            for corpus in _open_corpus_or_subdirectories(name, open_corpus):
                existing = corpora.setdefault(corpus.name, corpus)
                if _resolve_paths(existing) != _resolve_paths(corpus):
                    raise UserError(f"Two corpora are named {corpus.name}. Rename one.")
    return list(corpora.values())


def _resolve_paths(corpus: Corpus) -> list[Path]:
    return [path.resolve() for paths in corpus.splits.values() for path in paths]


def _open_corpus_or_subdirectories(source: str, open_corpus: CorpusOpener) -> list[Corpus]:
    """Return the corpus at `source` or, if there is none, those in its subdirectories."""
    try:
        return [open_corpus(source)]
    except CorpusNotFoundError:
        corpora = []
        for subdirectory in sorted(expand_user_path(source).glob("[!.]*/")):
            with suppress(CorpusNotFoundError):
                corpora.append(open_corpus(subdirectory))
        if not corpora:
            raise
        return corpora


def select_largest_per_language(
    corpora: Iterable[Corpus], min_word_count: int, describe: Callable[[Corpus], Description | None]
) -> tuple[list[Corpus], dict[str, str]]:
    """Select each language's largest of `corpora`, if it has at least `min_word_count` words.

    `describe` gives the language and the size of a corpus.
    Also return the reason for skipping each other corpus, by name. The reasons are saved, so they
    quote no path and no text. The log has the complete error.
    """
    candidates = []
    skip_reasons = {}
    for corpus in corpora:
        missing_splits = [split for split in ("train", "test") if split not in corpus.splits]
        if missing_splits and not corpus.is_single_file:
            skip_reasons[corpus.name] = f"It has no {missing_splits[0]} split."
            continue
        try:
            description = describe(corpus)
        except UserError as error:
            log.warning("%s", error)
            skip_reasons[corpus.name] = "It cannot be read. `mojiscope describe` gives the cause."
            continue
        if description is None:
            raise UserError(f"min_words needs the size of {corpus.name}, which its task omits.")
        candidates.append((description, corpus))
    candidates.sort(key=lambda candidate: candidate[0].words, reverse=True)
    largest_by_language: dict[str, Corpus] = {}
    for description, corpus in candidates:
        if description.words < min_word_count:
            reason = f"It has {description.words:,} words, fewer than {min_word_count:,}."
            skip_reasons[corpus.name] = reason
        elif larger := largest_by_language.get(description.language):
            skip_reasons[corpus.name] = f"{larger.name} is a larger treebank of the same language."
        else:
            largest_by_language[description.language] = corpus
    return sorted(largest_by_language.values(), key=lambda corpus: corpus.name), skip_reasons
