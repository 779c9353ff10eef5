"""The character-level translator of Zhang and Matsumoto."""
