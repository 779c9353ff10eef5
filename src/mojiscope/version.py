"""The release number, which is recorded in score signatures and saved files."""

__version__ = "0.1.0"
