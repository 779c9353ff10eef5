"""Upper limits on the size of inputs. `docs/files.md` lists them for users."""

MAX_LINE_CHARACTERS = 1_000_000
MAX_WORD_CHARACTERS = 2_000
MAX_SENTENCE_WORDS = 5_000
MAX_SENTENCE_CHARACTERS = 5_000_000
"""All the lines of one CoNLL-U sentence together, comments included."""
MAX_LABELLED_CHARACTERS = 100_000
"""One text to classify. It is below the limit of the `csv` module on a field."""
MAX_EXPLAINED_CHARACTERS = 500
MAX_FILE_BYTES = 2**30
"""A file that is read whole, or an archive, after decompression. Streamed input has no limit."""
MAX_STREAMED_ARCHIVE_BYTES = 32 * 2**30
"""A downloaded archive that is sampled as a stream, and each file in it."""
