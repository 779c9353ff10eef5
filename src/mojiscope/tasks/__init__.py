"""Tasks: each composes a corpus format, fields, a network and metrics."""
