"""Display names of languages and corpora, and lists of names in sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

lazy from babel.core import Locale

from mojiscope.corpora import language_families
from mojiscope.corpora.language_codes import find_language
lazy from mojiscope.analysis.results import StudyResults


def get_language_name(language: str) -> str:
    """Return the English name of `language`, or `language` itself if it is not a known one."""
    if code := language_families.find_corpus_code(language):
        return language_families.get_language_names()[code]
    if code := find_language(language):
        return str(Locale("en").languages[code])
    return language


def format_direction(pair: str) -> str:
    """Return the direction of translation that `pair` names: `ja-zh` is `Japanese to Chinese`."""
    return " to ".join(map(get_language_name, pair.split("-")))


def list_directions(results: StudyResults) -> dict[str, list[str]]:
    """Return the directions of translation of each parallel corpus in `results`."""
    pairs: dict[str, dict[str, None]] = defaultdict(dict)
    for cell, record in results.iterate_finished_cells():
        if record.training and record.training.pair:
            pairs[cell.corpus][format_direction(record.training.pair)] = None
    return {corpus: list(directions) for corpus, directions in pairs.items()}


def name_corpora(results: StudyResults) -> dict[str, str]:
    """Return the display name of each corpus of `results`: its language, or its direction.

    Corpora that would share a name in one task have their own name added, if possible without
    a scheme such as `sib200:`.
    """
    manifest = results.manifest
    directions = list_directions(results)
    names = {}
    for corpus in dict.fromkeys(cell.corpus for cell in manifest.cells):
        if corpus in directions:
            names[corpus] = directions[corpus][0] if len(directions[corpus]) == 1 else corpus
        elif description := manifest.corpora.get(corpus):
            names[corpus] = get_language_name(description.language)
        else:
            names[corpus] = corpus
    uses = {(cell.corpus, cell.task) for cell in manifest.cells}
    use_counts = Counter((names[corpus], task) for corpus, task in uses)
    ambiguous_corpora = {corpus for corpus, task in uses if use_counts[names[corpus], task] > 1}
    short_names = {corpus: corpus.rpartition(":")[2] for corpus in ambiguous_corpora}
    has_distinct_short_names = len(set(short_names.values())) == len(short_names)
    for corpus in ambiguous_corpora:
        if names[corpus] != corpus:
            names[corpus] += f" ({short_names[corpus] if has_distinct_short_names else corpus})"
    return names


def join_names(names: Sequence[str], limit: int = 6) -> str:
    """Join the first `limit` of `names` as an English list, and count the others."""
    items = list(names[:limit])
    if len(names) > limit:
        items.append(f"{len(names) - limit} more")
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} and {items[-1]}"


def join_labels(labels: Iterable[str]) -> str:
    """Join the non-empty `labels` with dots, since the name of a variant may have commas."""
    return " · ".join(filter(None, labels))


def format_count(count: int, noun: str) -> str:
    """Format `count` with the regular `noun`, such as `1 seed` or `3 seeds`."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def capitalize(text: str) -> str:
    """Return `text` with a capital first letter. Unlike `str.capitalize`, keep the others."""
    return text[:1].upper() + text[1:]
