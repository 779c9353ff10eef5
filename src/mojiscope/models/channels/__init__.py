"""Input channels. Each module has a field, which encodes text, and the module that embeds it."""
