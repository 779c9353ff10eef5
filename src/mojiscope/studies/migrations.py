"""Migrations of saved run records. Each converts the JSON of one format to the next."""

from typing import Any

_COLUMN_METRICS = ("UPOS", "XPOS", "FEATS")


def migrate_record_from_format_1(record: dict[str, Any]) -> dict[str, Any]:
    """Mark the case-sensitive `unknown_rate`, and rename a metric named after a key of MISC."""
    column = record["settings"].get("column", "upos")
    has_misc_metric = column.upper() not in _COLUMN_METRICS
    if has_misc_metric:
        record["training"]["dev_metric"] = "accuracy"
    for result in record["tests"].values():
        result["unknown_rate_is_case_sensitive"] = record["settings"].get("fold_words", False)
        if not has_misc_metric:
            continue
        (score,) = result["scores"].values()
        result["scores"] = {"accuracy": score}
        probe_statistics = [*by_probe.values() for by_probe in result["probed"].values()]
        for statistics in result["plain"], *probe_statistics:
            statistics["metric"] = "accuracy"
            statistics["signature"] = f"accuracy|column:{column}|words:gold"
    return record
