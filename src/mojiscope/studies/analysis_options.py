"""The keys of a study file that configure its statistics."""

from typing import Annotated

from pydantic import Field, field_validator

from mojiscope.io.schema import Schema
from mojiscope.io.tables import normalize_key

_PositiveFloat = Annotated[float, Field(gt=0)]
_EQUIVALENCE_HALF_WIDTH_RATIO = 1.960 / (1.645 + 1.282)
"""The 95% half-width, in margins, at which equal systems are equivalent with a power of 80%."""


class AnalysisOptions(Schema):
    """Options that rename no run. `docs/statistics.md` explains each."""

    equivalence_margin: _PositiveFloat | None = None
    """The largest negligible effect: in points of the metric, or of influence."""
    target_half_width: _PositiveFloat | None = None
    """The half-width of the 95% intervals at which the study stops adding seeds."""
    rho: Annotated[float, Field(gt=-1, lt=1)] = 0
    """The null hypothesis of the correlations across languages."""
    predictor_columns: Annotated[list[str], Field(min_length=1)] = ["mean_word_length"]
    """The properties of a corpus that influence is correlated with."""

    @field_validator("predictor_columns", mode="before")
    @classmethod
    def _normalize_columns(cls, value: object) -> object:
        """Normalize the names in `value` like a table's header. Validation rejects other types."""
        names = [value] if isinstance(value, str) else value
        if not isinstance(names, list | tuple):
            return value
        return list(dict.fromkeys(normalize_key(str(name)) for name in names))

    def get_half_width(self) -> float | None:
        """Return `target_half_width`, or else the one that `equivalence_margin` needs, if any."""
        if self.target_half_width is None and self.equivalence_margin is not None:
            return _EQUIVALENCE_HALF_WIDTH_RATIO * self.equivalence_margin
        return self.target_half_width
