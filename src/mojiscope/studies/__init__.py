"""Studies: a grid of runs, their records, one table, and its analyses."""
