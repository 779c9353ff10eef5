"""The registry of metrics."""

from typing import Any

from mojiscope.metrics.accuracy import TagAccuracy
from mojiscope.metrics.classification import MacroF1
from mojiscope.metrics.likelihood import LogLikelihood
from mojiscope.metrics.metric import Formula, Metric
from mojiscope.metrics.perplexity import Perplexity
from mojiscope.metrics.span_f1 import SpanF1, SpanPrecision, SpanRecall
from mojiscope.metrics.translation import Bleu, ChrF
from mojiscope.registry import Registry

_BUILT_IN_FORMULAS: dict[str, type[Formula]] = {
    formula.formula_name: formula
    for formula in (
        *(TagAccuracy, SpanF1, SpanPrecision, SpanRecall, MacroF1),
        *(Bleu, ChrF, Perplexity, LogLikelihood),
    )
}


def _adapt_metric(name: str, value: Any) -> type[Formula]:
    """Return the `Metric` class `value`. If its formula is not built in, name it `name`."""
    if not (isinstance(value, type) and issubclass(value, Metric)):
        raise TypeError("expected a subclass of mojiscope.metrics.metric.Metric")
    built_in_formula = _BUILT_IN_FORMULAS.get(value.formula_name)
    if built_in_formula is None or value.compute_scores is not built_in_formula.compute_scores:
        value.formula_name = name
    return value


METRICS: Registry[type[Formula]] = Registry("metric", _BUILT_IN_FORMULAS, _adapt_metric)
"""Every entry scores saved statistics. A plug-in's entry is also a value of `metric`."""
