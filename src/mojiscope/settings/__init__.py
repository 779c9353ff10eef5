"""Validated settings. Nothing here reads a file."""
