"""A study's methods, as a LaTeX paragraph with the BibTeX entries that it cites."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mojiscope.reports import glossary
from mojiscope.reports.formatted_table import escape_control_characters
from mojiscope.reports.latex import escape_latex
from mojiscope.reports.names import join_names
from mojiscope.reports.report import Report
from mojiscope.reports.sections.measures import define_influence
from mojiscope.reports.view import StudyView, list_distinct

_BIBLIOGRAPHY_PATH = Path(__file__).with_name("templates") / "references.bib"
_COLLECTIONS = {
    "ud": "Universal Dependencies [@nivre-etal-2020-universal]",
    "uner": "Universal NER [@mayhew-etal-2024-universal]",
    "sib200": "SIB-200 [@adelani-etal-2024-sib]",
    "opus": "OPUS [@tiedemann-2012-parallel]",
}
"""By the scheme of a corpus's name."""


class Methods(NamedTuple):
    """The contents of `methods.tex` and `references.bib`."""

    latex: str
    bibtex: str


@cache
def _load_bibliography() -> dict[str, str]:
    """Return each BibTeX entry by its key."""
    entries = _BIBLIOGRAPHY_PATH.read_text(encoding="utf-8").strip().split("\n\n")
    return {re.split("[{,]", entry)[1]: entry for entry in entries}


def build_methods(report: Report) -> Methods:
    """Describe the data, the models, the measures and the tests of `report`."""
    view = report.view
    sentences = [
        *_describe_models(view),
        *_describe_measures(view),
        *(section.methods for section in report.sections if section.methods),
        *_describe_statistics(view),
    ]
    text = "\n".join(escape_latex(escape_control_characters(sentence)) for sentence in sentences)
    bibliography = _load_bibliography()
    citation_pattern = re.compile(rf" \[@({'|'.join(bibliography)})\]")
    entries = [bibliography[key] for key in list_distinct(citation_pattern.findall(text))]
    return Methods(citation_pattern.sub(r"~\\cite{\1}", text) + "\n", "\n\n".join(entries) + "\n")


def _describe_models(view: StudyView) -> Iterator[str]:
    results = view.analysis.results
    spec = results.manifest.spec
    data, nouns, seeds = view.list_scope()
    schemes = list_distinct(corpus.partition(":")[0] for corpus in view.names if ":" in corpus)
    if sources := [_COLLECTIONS[scheme] for scheme in schemes if scheme in _COLLECTIONS]:
        data += f", with data from {join_names(sources)}"
    if not view.has_trained_models:
        models = join_names(list_distinct(row["variant"] for row in view.rows), len(view.rows))
        yield f"We used mojiscope [@mojiscope] to test {models} on {data}."
        return
    yield f"We used mojiscope [@mojiscope] to train the {nouns} for {data}."
    settings = spec.get("settings", {}) | spec.get("overrides", {})
    preset = settings.pop("preset", spec.get("preset", "default"))
    text = f"Each model was trained with {seeds} and the preset “{preset}”"
    if settings:
        assignments = [f"{key} = {value}" for key, value in settings.items()]
        text += f", with {join_names(assignments, len(assignments))}"
    if spec.get("variants") or spec.get("corpus_settings"):
        text += ", except where its variant or corpus has other settings"
    yield f"{text}."
    if train_words := spec.get("train_words"):
        text = f"Its training data was a sample of {train_words:,} words"
        if any(cell.train_words for cell in results.manifest.cells):
            text += ", except where its variant has another size"
        yield f"{text}."
    yield "We kept the epoch with the best development score."


def _describe_measures(view: StudyView) -> Iterator[str]:
    metrics = list_distinct(row["metric"] for row in view.rows)
    folds = view.analysis.results.manifest.spec.get("folds")
    data = f"by {folds}-fold cross-validation" if folds else f"on the {view.split} split"
    yield f"We measured the {join_names(list(map(glossary.describe_metric, metrics)))} {data}."
    if any("BLEU" in metric for metric in metrics):
        yield "BLEU [@papineni-etal-2002-bleu] was computed by sacreBLEU [@post-2018-call]."
    records = view.analysis.results.records.values()
    translators = (record for record in records if glossary.is_translation(record.task))
    if any(record.settings.get("features") for record in translators):
        yield "Each character's features were embedded beside it [@zhang-matsumoto-2018]."
    if view.measures:
        yield "We followed the definition of influence in earlier work [@kurosawa-yanaka-2024]."
        yield define_influence(view, view.measures)


def _describe_statistics(view: StudyView) -> Iterator[str]:
    unit = "sentences"
    if any(
        entry.estimate.components.units.is_clustered for entry in view.analysis.primary_estimates
    ):
        unit += " (or documents and other clusters of them, where marked)"
    if any(row["seeds"] > 1 for row in view.rows):
        yield (
            "The 95% intervals of a model's scores join the variance between seeds with a "
            f"bootstrap over test {unit}, much as the Multi-Bootstrap does [@sellam-etal-2022]."
        )
        if any(row["seeds"] == 1 for row in view.rows):
            yield "Those of a model with one seed come from the bootstrap alone."
    else:
        yield f"The 95% intervals of a model's scores come from a bootstrap over test {unit}."
    yield "Significance is at the 5% level, after Holm's correction [@holm-1979]."
    if margin := view.analysis.options.equivalence_margin:
        units = list_distinct(glossary.get_metric_unit(row["metric"]) for row in view.rows)
        if view.measures:  # influence is in points, whatever the metric
            units = list_distinct([*units, "points"])
        yield (
            f"An effect counts as negligible if its 90% interval lies within ±{margin:g} "
            f"{' or '.join(units)} [@schuirmann-1987]."
        )
