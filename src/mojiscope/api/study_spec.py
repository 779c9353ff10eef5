"""A study's spec, from the arguments of `study` and `plan`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mojiscope.api.in_memory import CorpusSource, DataFiles, create_data_files
from mojiscope.arguments import ensure_list
from mojiscope.corpora.in_memory import has_splits
from mojiscope.errors import UserError
from mojiscope.io.text import expand_user_path
from mojiscope.settings.overrides import combine_overrides
from mojiscope.studies.spec import StudySpec

_TABLE_KEYS = ("covariates", "families")


@contextmanager
def open_spec(corpora: CorpusSource, options: Mapping[str, Any]) -> Iterator[StudySpec]:
    """Yield the spec of `corpora`, which may be one study file, and the given `options`.

    Data in memory has files until the end of the block.
    """
    given = {key: value for key, value in options.items() if value is not None}
    if "tokenize" in given:
        tokenize = {"tokenize": given.pop("tokenize")}
        given["settings"] = combine_overrides(given.get("settings", {}), tokenize)
    with create_data_files() as files:
        for key in given.keys() & _TABLE_KEYS:
            given[key] = str(files.write_table(given[key], key))
        sources = _list_sources(corpora)
        if not all(isinstance(source, str | Path) for source in sources):
            sources = _write_corpora(files, sources, given)
        yield _build_spec(list(map(str, sources)), given)


def _list_sources(corpora: Any) -> list[Any]:
    """Return the corpora in `corpora`: one corpus, a list of them, or a dictionary by name."""
    if isinstance(corpora, Mapping) or hasattr(corpora, "columns"):
        return [corpora]
    items = ensure_list(corpora)
    if all(isinstance(item, str | Path) or has_splits(item) for item in items):
        return items
    return [items]


def _write_corpora(files: DataFiles, sources: list[Any], options: dict[str, Any]) -> list[Any]:
    """Write the data in `sources` with the labels that the tasks in `options` read."""
    spec = _build_spec(["data"], options)
    variant = next(iter(spec.get_variants()))
    record_formats = [
        task.get_record_format(spec.resolve_settings(task, variant, "", ""), spec.pair)
        for task in spec.get_tasks()
    ]
    widest_format = max(record_formats, key=lambda record_format: record_format.answer_width)
    return files.write_corpora(sources, widest_format)


def _build_spec(sources: list[str], options: dict[str, Any]) -> StudySpec:
    if not any(source.lower().endswith(".toml") for source in sources):
        return StudySpec.from_user_input({"corpora": sources, **options}, "option")
    if len(sources) > 1:
        raise UserError(
            "Give either one study file or corpora. A study file lists its own corpora."
        )
    return StudySpec.read(expand_user_path(sources[0]), options)
