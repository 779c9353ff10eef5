"""The scripts and the sub-character features of characters."""
