"""The names of a corpus's splits, and the other names that each kind of corpus accepts for them.

The sets are nested, and not equal. Parallel text and data in memory can have a split of any name,
so one more alias would turn such a split into the dev split, and rename the runs that use it.
"""

SPLITS = ("train", "dev", "test")

PARALLEL_ALIASES = frozendict(valid="dev", validation="dev")
"""For the files of parallel text."""
RECORD_ALIASES = PARALLEL_ALIASES | frozendict(val="dev")
"""For tables of labelled sentences, and for data in memory."""
COLUMN_ALIASES = RECORD_ALIASES | frozendict(
    training="train", devel="dev", testa="dev", testb="test"
)
"""For files of token columns."""
