"""Bootstrap intervals, tests and correlations."""
