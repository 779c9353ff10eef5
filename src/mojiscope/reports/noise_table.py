"""The table of noise curves, for one model or for a study."""

lazy import pandas as pd

from mojiscope.reports.formatted_table import FormattedTable

TEXT_CAUTION = (
    "A probe of text changes all that a model reads, so its influence cannot be compared with that "
    "of chars beside a word channel, which still reads the true word."
)
_LABEL_COLUMNS = ("corpus", "task", "variant", "split", "metric")


def list_inapplicable_noise(curves: pd.DataFrame) -> list[str]:
    """Return the noise in `curves` that changed no word at any rate, with its corpus if any."""
    key_columns = [column for column in ("noise", "corpus") if column in curves]
    changed_words = curves[curves["rate"] > 0].groupby(key_columns, sort=False)["changed_words"]
    keys = changed_words.max().reset_index().query("changed_words == 0")[key_columns]
    return [" on ".join(key) for key in keys.itertuples(index=False)]


def build_noise_table(curves: pd.DataFrame) -> FormattedTable:
    """Build a table with one row for each point of `curves`."""
    label_columns = [
        column for column in _LABEL_COLUMNS if column in curves and curves[column].nunique() > 1
    ]
    rows = []
    for row in curves.to_dict("records"):
        figures = row["changed_words"], row["score"], (row["low"], row["high"])
        rows.append([*map(row.get, label_columns), row["noise"], f"{row['rate']:g}", *figures])
    header = [*label_columns, "noise", "rate", "% of all words", "score", "95% interval"]
    note = (
        "Noise rewrites the text that every channel reads. The rate is the share that it changes "
        "of the words that it can change."
    )
    if names := list_inapplicable_noise(curves):
        note += f" These changed no word, so they show nothing: {', '.join(names)}."
    return FormattedTable.from_values("Score under noise", header, rows, note)
