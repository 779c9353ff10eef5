"""The tables of a study's runs, and of their data, settings and outputs."""

from mojiscope.analysis.comparisons import find_most_different_sentences
from mojiscope.reports.formatted_table import FormattedTable
from mojiscope.reports.view import StudyView, list_rows


def build_run_table(view: StudyView) -> FormattedTable:
    """Build a table with one row for each run and split of `view`."""
    columns = ["task", "variant", "seed", "fold", "split", "metric", "score", "best_epoch", "run"]
    runs = view.analysis.results.table.drop_duplicates(["corpus", "variant", "run", "split"])
    rows = ([view.names[row["corpus"]], *map(row.get, columns)] for row in list_rows(runs))
    header = ["language", *(column.replace("_", " ") for column in columns)]
    return FormattedTable.from_values("Every run", header, rows)


def build_sentence_tables(view: StudyView) -> list[FormattedTable]:
    """Build, for each comparison in `view`, a table of the sentences that differ most."""
    tables = []
    for comparison in view.analysis.comparisons:
        rows = find_most_different_sentences(view.analysis.results, comparison)
        if not rows or comparison.baseline_cell is None:
            continue
        baseline = comparison.baseline_cell.variant
        variant = comparison.cell.variant
        test_set = f"{view.names[comparison.cell.corpus]}, {comparison.split}"
        title = f"{test_set}: where {baseline} and {variant} differ most"
        header = ["source", "reference", baseline, variant, f"{comparison.metric} change"]
        tables.append(FormattedTable.from_values(title, header, rows, "The first seed of each."))
    return tables


def build_corpus_table(view: StudyView) -> FormattedTable:
    """Build a table of the size and the fingerprints of each corpus of `view`."""
    rows: dict[tuple[str, str], list[object]] = {}
    for cell, record in view.analysis.results.iterate_finished_cells():
        if (cell.corpus, cell.task) in rows:
            continue
        description = view.analysis.results.manifest.corpora.get(cell.corpus)
        training = record.training
        rows[cell.corpus, cell.task] = [
            view.names[cell.corpus],
            cell.corpus,
            cell.task,
            description.script if description else None,
            training.sentences if training else None,
            training.tokens if training else None,
            training.fingerprint if training else None,
            ", ".join(cell.tests.values()),
        ]
    header = ["language", "corpus", "task", "script", "training sentences", "tokens"]
    header += ["training fingerprint", "test fingerprint"]
    return FormattedTable.from_values("Data", header, rows.values(), "Of each corpus's first run.")


def build_settings_table(view: StudyView) -> FormattedTable:
    """Build a table with one row for each setting and one column for each variant of `view`."""
    columns: dict[str, dict[str, object]] = {}
    for cell, record in view.analysis.results.iterate_finished_cells():
        settings = dict(record.settings)
        if record.training:
            settings["recipe"] = record.training.recipe
        if record.hub:
            settings |= record.hub.identity.model_dump(exclude_none=True)
            settings["labels"] = record.hub.labels
        columns.setdefault(f"{cell.task}, {cell.variant}", settings)
    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = ([name, *(str(column.get(name, "")) for column in columns.values())] for name in names)
    header = ["setting", *columns]
    return FormattedTable.from_values("Settings", header, rows, "Of each variant's first run.")


def build_unfinished_table(view: StudyView) -> FormattedTable:
    """Build a table of the runs and corpora that `view` lacks, with the cause for each."""
    rows: list[list[object]] = []
    for cell, cause in view.analysis.results.list_unfinished_runs():
        rows.append([view.names[cell.corpus], cell.task, cell.variant, cell.seed, cause])
    for corpus, cause in view.analysis.results.manifest.skipped.items():
        rows.append([corpus, "", "", "", f"Skipped: {cause}"])
    header = ["language", "task", "variant", "seed", "cause"]
    return FormattedTable.from_values("Left out", header, rows)
