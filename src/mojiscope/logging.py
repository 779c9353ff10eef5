"""The package's logger."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("mojiscope")


@contextmanager
def suppress_logging() -> Iterator[None]:
    """Log only errors, and show no progress bar, within the block."""
    previous_level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(previous_level)
