"""Selection of the source and the target column of a parallel table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mojiscope.corpora.corpus import ReadOptions, parse_pair
from mojiscope.corpora.language_codes import (
    count_lines_in_script,
    find_language,
    find_script,
    normalize_tag,
)
from mojiscope.errors import UserError

SAMPLE_ROW_COUNT = 1000
type Scripts = tuple[str | None, str | None]


@dataclass(frozen=True)
class ParallelTable:
    """The text columns of one file."""

    columns: list[list[str]]
    tags: list[str]
    """Each column's language tag, normalized; empty if the file names no languages."""


def find_pair_scripts(pair: str) -> Scripts:
    """Return the scripts of the source and the target language of `pair`."""
    source, target = parse_pair(pair)
    return find_script(source), find_script(target)


def infer_reversal(scripts: Scripts, first: Sequence[str], second: Sequence[str]) -> bool | None:
    """Return whether `first` is in the second of `scripts`, and `second` in the first.

    Return None if the scripts do not distinguish the columns.
    """
    if scripts[0] == scripts[1]:
        return None
    samples = first[:SAMPLE_ROW_COUNT], second[:SAMPLE_ROW_COUNT]
    votes = set()
    for index, script in enumerate(scripts):
        if script is None:
            continue
        own_count = count_lines_in_script(samples[index], script)
        other_count = count_lines_in_script(samples[1 - index], script)
        low_count, high_count = sorted((own_count, other_count))
        row_count = sum(1 for line in samples[index] if line.strip())
        # Kana are decisive in fewer rows: many Japanese terms have only kanji.
        min_fraction = 0.05 if script == "Japanese" else 0.5
        if high_count > 4 * low_count and high_count >= min_fraction * row_count:
            if script == "Japanese":
                return other_count > own_count
            votes.add(other_count > own_count)
    return votes.pop() if len(votes) == 1 else None


def select_columns(
    table: ParallelTable, path: Path, options: ReadOptions
) -> tuple[list[str], list[str]]:
    """Return the source and the target column of `table`, which was read from `path`."""
    if options.pair and (indices := _match_tags(table.tags, options.pair, path)):
        source, target = (table.columns[index] for index in indices)
        if infer_reversal(find_pair_scripts(options.pair), source, target):
            raise UserError(
                f"{path} labels its columns {', '.join(table.tags)}, and their scripts show that "
                "they are swapped. Correct the labels."
            )
        return source, target
    if len(table.columns) != 2:
        raise UserError(f"{path} has the languages {', '.join(table.tags)}. Name two with `pair=`.")
    first, second = table.columns
    is_reversed = None
    if options.pair:
        is_reversed = infer_reversal(find_pair_scripts(options.pair), first, second)
    if is_reversed is None:
        is_reversed = infer_reversal(options.scripts, first, second)
    if is_reversed is None and options.pair:
        is_reversed = "-".join(reversed(parse_pair(options.pair))) in path.name
    return (second, first) if is_reversed else (first, second)


def _match_tags(tags: list[str], pair: str, path: Path) -> tuple[int, int] | None:
    """Return the indices in `tags` of the languages of `pair`; None if they cannot be compared."""
    codes = parse_pair(pair)
    source_index, target_index = (_find_tag_index(tags, code, path) for code in codes)
    if source_index is not None and target_index is not None and source_index != target_index:
        return source_index, target_index
    if len(tags) == 2 and not all(map(find_language, [*tags, *codes])):
        if source_index is not None:
            return source_index, 1 - source_index
        if target_index is not None:
            return 1 - target_index, target_index
        return None
    if tags:
        raise UserError(
            f"{path} labels its languages {', '.join(tags)}, which do not match the pair {pair}. "
            "Correct `pair=` or the labels."
        )
    return None


def _find_tag_index(tags: list[str], code: str, path: Path) -> int | None:
    """Return the index in `tags` of `code`, or else of the only tag of the same language."""
    if normalize_tag(code) in tags:
        return tags.index(normalize_tag(code))
    language = find_language(code)
    matches = [tag for tag in tags if language and find_language(tag) == language]
    if len(matches) > 1:
        raise UserError(f"{path} has {' and '.join(matches)}. Name one in `pair=`, not {code}.")
    return tags.index(matches[0]) if matches else None
