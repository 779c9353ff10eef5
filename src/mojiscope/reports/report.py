"""What a study's report says, in order of importance. The page and the terminal both show it."""

from dataclasses import dataclass
from functools import cached_property

from mojiscope.reports import glossary
from mojiscope.reports.cautions import Caution, list_cautions
from mojiscope.reports.formatted_table import (
    FormattedTable,
    escape_control_characters,
    use_minus_signs,
)
from mojiscope.reports.names import join_names
from mojiscope.reports.sample_size import describe_requirements
from mojiscope.reports.sections import slopes
from mojiscope.reports.sections.influence import build_influence_section
from mojiscope.reports.sections.noise import build_noise_section
from mojiscope.reports.sections.section import Section
from mojiscope.reports.sections.tasks import build_task_section
from mojiscope.reports.sections.trend import build_trend_section
from mojiscope.reports.sections.variants import build_variant_section
from mojiscope.reports.view import StudyView

MAX_CLAIM_COUNT = 12
_MAX_SIDE_CLAIM_COUNT = 4
"""For each section after the first."""
_MIN_TREND_LANGUAGES = 12
"""With this many languages in every task, the trend across them precedes the heat map."""
_PREDICTOR_KEYS = {"predictor_columns", "rho"}


@dataclass(frozen=True)
class Report:
    """The answers to the questions that the study in `view` can answer."""

    view: StudyView
    paper_width: str | None = None
    """The width of the figures for a paper. By default, their number of panels decides."""

    @cached_property
    def sections(self) -> list[Section]:
        """The sections that apply. The first has the question that the design asks."""
        view = self.view
        if not view.rows:
            return []
        sections = [
            slopes.build_slope_section(view),
            build_noise_section(view),
            build_variant_section(view),
            build_task_section(view),
            build_trend_section(view) or build_influence_section(view),
        ]
        return sorted(filter(None, sections), key=self._is_incidental)

    def _is_incidental(self, section: Section) -> bool:
        """Return whether the study has `section` only as a side effect of another question."""
        if section.name == "slopes":
            # Two values of a setting such as dropout are two variants rather than a scale.
            slope, *_ = slopes.list_lead_slopes(self.view)
            return slope.scale.column is None and slopes.count_levels(slope) < 3
        if section.name == "tasks" and self.view.analysis.predictor_tests:
            corpus_count = min(len(measure.rows) for measure in self.view.measures)
            names_predictor = bool(_PREDICTOR_KEYS & self.view.analysis.options.model_fields_set)
            return names_predictor or corpus_count >= _MIN_TREND_LANGUAGES
        return False

    @cached_property
    def cautions(self) -> list[Caution]:
        return list_cautions(self.view)

    @cached_property
    def answer(self) -> list[str]:
        """The study's answer, in at most three sentences."""
        if self.sections:
            return self.sections[0].answer
        if not self.view.rows:
            return ["No run has finished yet."]
        scores = [
            f"{row['score']:.1f} {row['metric']} in {self.view.names[row['corpus']]}"
            for row in self.view.rows
        ]
        nouns = join_names(list(map(glossary.get_model_noun, self.view.tasks)))
        reason = "Nothing was probed or compared"
        if any(row["probe"] for row in self.view.rows):
            reason = "No probe that is shown here gives a result"
        return [f"{reason}; the {nouns} scored {join_names(scores)}."]

    def build_claim_table(self, max_row_count: int = MAX_CLAIM_COUNT) -> FormattedTable:
        """Build a table of the first `max_row_count` distinct claims of `sections`."""
        rows_by_text = {}
        for index, section in enumerate(self.sections):
            for claim in section.claims[: _MAX_SIDE_CLAIM_COUNT if index else None]:
                rows_by_text[claim.text] = claim.format_cells()
        rows = list(rows_by_text.values())[:max_row_count]
        claim_count = len({claim.text for section in self.sections for claim in section.claims})
        note = ""
        if claim_count > len(rows):
            note = f"The report's full results have {claim_count - len(rows)} more."
        header = ["claim", "estimate", "95% interval", "verdict"]
        return FormattedTable.from_values("Claims", header, rows, note)

    def list_notes(self) -> list[str]:
        """Return the sensitivity checks of all `sections`, and the seeds that they need."""
        notes = [*map(use_minus_signs, section.notes) for section in self.sections]
        return [*describe_requirements(self.view.analysis.seed_requirements), *notes]

    def list_findings(self) -> list[str]:
        """Return the serious cautions, each section's answer, the checks and the other cautions."""
        findings = [
            *(caution.text for caution in self.cautions if caution.is_serious),
            " ".join(self.answer),
            *(" ".join(section.answer) for section in self.sections[1:]),
            *self.list_notes(),
            *(caution.text for caution in self.cautions if not caution.is_serious),
        ]
        return list(map(escape_control_characters, findings))
