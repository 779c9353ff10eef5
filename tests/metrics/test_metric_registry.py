"""The formula that scores a plug-in metric's saved statistics."""

from mojiscope.metrics.accuracy import TagAccuracy
from mojiscope.metrics.registry import _adapt_metric


def test_plugin_metric_with_built_in_formula_keeps_formula_name():
    class PluginMetric(TagAccuracy):
        pass

    assert _adapt_metric("plugin", PluginMetric).formula_name == "accuracy"


def test_plugin_metric_with_inherited_custom_formula_uses_entry_name():
    class CountMetric(TagAccuracy):
        @staticmethod
        def compute_scores(totals):
            return totals[:, 0]

    class PluginMetric(CountMetric):
        pass

    assert _adapt_metric("plugin", PluginMetric).formula_name == "plugin"
