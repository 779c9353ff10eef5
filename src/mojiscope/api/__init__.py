"""What users call. The commands call the same functions."""
