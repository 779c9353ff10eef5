"""Recognizing the header row of a parallel table."""

import re
from collections.abc import Sequence

from mojiscope.corpora.corpus import parse_pair
from mojiscope.corpora.language_codes import find_language, find_language_by_name, normalize_tag

ROLES = ("source", "target")
_ROLE_NAMES = {
    "source": "source src input original source1 sentence1 text1 原文",
    "target": "target tgt trg output translation reference ref sentence2 text2 訳文 译文 譯文",
}
_ROLES_BY_NAME = {name: role for role, names in _ROLE_NAMES.items() for name in names.split()}
_FILLER_WORDS = {"text", "sentence", "sentences", "sent", "segment", "simplified", "traditional"}
_MAX_CELL_LENGTH = 40


def parse_header(cells: Sequence[str], pair: str | None) -> dict[str, int]:
    """Return the index of each language tag or each of `ROLES` in `cells`, or {} for data.

    The codes of `pair` count as tags even if they name no language.
    """
    codes = [normalize_tag(code) for code in parse_pair(pair)] if pair else []
    names = [cell.strip(' "\u3000') for cell in cells]
    # With three or more columns, `id` is a row identifier, unless `pair` names Indonesian.
    if len(names) > 2 and "id" not in codes:
        names = ["" if name.lower() == "id" else name for name in names]
    labels = [_parse_cell(name, codes) for name in names]
    tags = {tag: index for index, (tag, _) in enumerate(labels) if tag}
    roles = {role: index for index, (_, role) in enumerate(labels) if role}
    if len(tags) >= 2:
        return dict(sorted(tags.items(), key=lambda item: item[1] != roles.get("source")))
    if len(roles) == 2:
        return {role: roles[role] for role in ROLES}
    if len(names) == 2 and len(tags) == 1 and len(roles) == 1 and all(map(any, labels)):
        ((role, index),) = roles.items()  # such as `English`, `Translation`
        source_index = index if role == "source" else 1 - index
        return {"source": source_index, "target": 1 - source_index}
    return {}


def _parse_cell(name: str, codes: list[str]) -> tuple[str | None, str | None]:
    """Return the language tag and the role that the header cell `name` gives."""
    if len(name) > _MAX_CELL_LENGTH or name.endswith((".", "!", "?", "。", "！", "？")):
        return None, None
    if normalize_tag(name) in codes:
        return normalize_tag(name), None
    if code := find_language_by_name(name):
        return normalize_tag(code), None
    words = [word for word in re.split(r"[\s_\-:()（）,]+", name) if word]
    roles = (_ROLES_BY_NAME[word.lower()] for word in words if word.lower() in _ROLES_BY_NAME)
    role = next(roles, None)
    words = [word for word in words if word.lower() not in _FILLER_WORDS | _ROLES_BY_NAME.keys()]
    if not words:
        return None, role
    if code := find_language_by_name(" ".join(words)):
        return normalize_tag(code), role
    tag = normalize_tag("_".join(words))
    if tag in codes or _is_tag(tag, name, codes):
        return tag, role
    return None, None


def _is_tag(tag: str, name: str, codes: list[str]) -> bool:
    """Return whether `tag`, from the cell `name`, is a language tag and not a short word."""
    language = find_language(tag)
    if language and language in map(find_language, codes) and " " not in name:
        return True
    if name.istitle() and name.isalpha():  # a one-word sentence, such as `No`
        return bool(language) and not codes
    if re.fullmatch("[a-z]{2}", tag):
        return True
    return language is not None and len(language) == 2 and " " not in name
