"""Print the tables of docs/probes.md, from a study with the variants `default` and `paper`.

mojiscope study studies/probe-stability.toml --out DIR --benefit
mojiscope study studies/probe-stability.toml --out DIR --preset paper --seeds 2
python scripts/compare_probes.py DIR/results.tsv
"""

import sys

import pandas as pd

from mojiscope.reports.formatted_table import FormattedTable

LARGE_CORPUS_WORD_COUNT = 6000


def build_comparison_table(
    means: pd.DataFrame, paper_means: pd.DataFrame, seed_sds: pd.DataFrame, word_counts: pd.Series
) -> FormattedTable:
    """Build a table of each probe's stability, and of its agreement with other measures.

    `means`, `paper_means` and `seed_sds` have a row for each probe and a column for each language.
    `word_counts` has the training size of each language.
    """
    is_large = word_counts >= LARGE_CORPUS_WORD_COUNT
    rows = []
    for probe in means.index.drop("benefit"):
        influence = means.loc[probe]
        seed_sd = seed_sds.loc[probe]
        rows.append(
            [
                probe,
                seed_sd.mean(),
                seed_sd[is_large].max(),
                influence.var() / (seed_sd**2).mean(),
                influence.corr(means.loc["benefit"]),
                influence.corr(paper_means.loc[probe], method="spearman"),
            ]
        )
    header = ["probe", "mean SD", f"worst SD from {LARGE_CORPUS_WORD_COUNT:,} words"]
    header += ["languages / seeds", "r with benefit", "rank agreement"]
    return FormattedTable.from_values("The probes compared", header, rows)


def build_influence_table(means: pd.DataFrame, seed_sds: pd.DataFrame) -> FormattedTable:
    """Build a table of `means` ± `seed_sds`, by probe and language."""
    rows = []
    for probe in means.index:
        cells = [
            f"{means.loc[probe, language]:z.1f} ± {seed_sds.loc[probe, language]:.1f}"
            for language in means.columns
        ]
        rows.append([probe, *cells])
    header = ["probe", *means.columns]
    return FormattedTable.from_values("Influence, mean ± SD over seeds", header, rows)


def main() -> None:
    results = pd.read_csv(sys.argv[1], sep="\t")
    influence = results.groupby(["variant", "probe", "language"], sort=False)["influence"]
    means = influence.mean().unstack(sort=False)
    seed_sds = influence.std().unstack(sort=False).loc["default"]
    word_counts = results.groupby("language")["train_words"].first()
    default_means = means.loc["default"]
    paper_means = means.loc["paper"]
    print(build_comparison_table(default_means, paper_means, seed_sds, word_counts).to_markdown())
    print(build_influence_table(default_means, seed_sds).to_markdown())


if __name__ == "__main__":
    main()
