"""Languages' codes, names and branches."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from unicodedata import normalize

from mojiscope.io.tables import Table

_FAMILIES_PATH = Path(__file__).with_name("data") / "families.tsv"
_TREEBANK_PREFIX = re.compile(r"ud:[^/]*/|UD_|u?ner:|sib200:")


def read_branches(path: Path, encoding: str = "utf-8") -> dict[str, str]:
    """Read each language's branch from `path`, a table with the columns `code` and `branch`."""
    table = Table.read(path, ["code", "branch"], encoding)
    return dict(zip(table.get_texts("code"), table.get_texts("branch"), strict=True))


@cache
def get_language_names() -> dict[str, str]:
    """Return the English name of each language of Universal Dependencies, by code."""
    table = Table.read(_FAMILIES_PATH, ["code", "language"])
    return dict(zip(table.get_texts("code"), table.get_texts("language"), strict=True))


def _normalize_name(name: str) -> str:
    """Remove case, Latin diacritics and the differences between separators from `name`."""
    unaccented = re.sub("[\u0300-\u036f]", "", normalize("NFKD", name).casefold())
    return re.sub(r"[\s_-]+", " ", unaccented).strip(" *†‡.")


@cache
def _load_codes() -> dict[str, str]:
    """Map each normalized code, English name and alias to its code."""
    table = Table.read(_FAMILIES_PATH, ["code", "language", "aliases"])
    rows = zip(*map(table.get_texts, ["code", "language", "aliases"]), strict=True)
    return {
        _normalize_name(spelling): code
        for code, name, aliases in rows
        for spelling in [code, name, *aliases.split(", ")]
        if spelling
    }


def find_code(name: str) -> str | None:
    """Return the code of the language that `name` spells, or None if it is not a known one."""
    return _load_codes().get(_normalize_name(name))


def find_corpus_code(name: str) -> str | None:
    """Return the language code of `name`, which may be like `fi_tdt` or `UD_Finnish-TDT`."""
    if prefix := _TREEBANK_PREFIX.match(name):
        name = name[prefix.end() :]
    without_treebank = re.sub(r"\s*\(.*\)$|[_-][^\W_]+$", "", name)
    return find_code(name) or find_code(without_treebank)


def identify_language(name: str) -> str:
    """Return a key that is equal for all spellings of the language `name`."""
    return find_corpus_code(name) or _normalize_name(name)


def load_branches(overrides: Mapping[str, str]) -> dict[str, str]:
    """Return branches by `identify_language` key: the model-labelled ones, then `overrides`."""
    branches = read_branches(_FAMILIES_PATH)
    for name, branch in overrides.items():
        if branch:
            branches[identify_language(name)] = branch
    return branches
