"""File input and output: the only code that opens users' files."""
