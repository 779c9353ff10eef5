"""Exceptions that the command line reports without a traceback."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

_MAX_LISTED_CHOICES = 12


class UserError(ValueError):
    """An invalid argument, setting or file. The message gives the location and the cause."""


class CorpusNotFoundError(UserError):
    """A directory contains no corpus itself, though its subdirectories may."""


class NewerFormatError(UserError):
    """A saved file has a format that only a later release can read."""


class DamagedCheckpointError(UserError):
    """A checkpoint cannot be parsed, or does not match its checksum."""


class Failure(RuntimeError):
    """Work that failed for a known cause, which the message gives."""


class DownloadError(Failure):
    """A download failed or is incomplete."""


class DivergenceError(Failure):
    """Training produced NaN or infinite values."""


def make_line_error(source: object, line_number: int, cause: str) -> UserError:
    """Return an error that reports `cause` at `line_number` of the file `source`."""
    return UserError(f"{source}, line {line_number}: {cause}")


def make_unknown_name_error(kind: str, name: str, choices: Iterable[str]) -> UserError:
    """Return an error for the unknown `name` of a `kind`, such as a probe or a setting.

    It lists the `choices`, or only the closest matches if there are many.
    """
    valid_names = list(choices)
    advice = f"Choose {', '.join(valid_names)}."
    if len(valid_names) > _MAX_LISTED_CHOICES:
        close_matches = get_close_matches(name.lower(), valid_names, cutoff=0.5)
        if close_matches:
            advice = f"Did you mean {' or '.join(close_matches)}?"
    return UserError(f"Unknown {kind} {name!r}. {advice}")


def get_choice[T](kind: str, name: str, choices: Mapping[str, T]) -> T:
    """Return `choices[name]`, or raise a `UserError` for an unknown `kind`."""
    if name not in choices:
        raise make_unknown_name_error(kind, name, choices)
    return choices[name]
