"""Validated settings and records, and their hashes."""

import hashlib
import json
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mojiscope.errors import NewerFormatError, UserError, make_unknown_name_error
from mojiscope.io.text import read_lines

Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]

type Migration = Callable[[dict[str, Any]], dict[str, Any]]


class Schema(BaseModel):
    """A frozen object that accepts only its own fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def from_user_input(cls, values: Mapping[str, Any], kind: str = "setting") -> Self:
        """Validate a user's `values`. Error messages call each key a `kind`."""
        for key in values:
            if key not in cls.model_fields:
                raise make_unknown_name_error(kind, key, cls.model_fields)
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise UserError(f"Invalid {kind}: {_format_validation_error(error)}") from None

    @classmethod
    def from_json(cls, content: bytes | str, path: Path) -> Self:
        """Validate `content`, which mojiscope saved at `path`."""
        try:
            return cls.model_validate_json(content)
        except ValidationError as error:
            raise UserError(f"{path} is damaged: {_format_validation_error(error)}") from None


def _format_validation_error(error: ValidationError) -> str:
    """Return the first failure in `error` as `field = value: cause.`"""
    details = error.errors()[0]
    cause = details["msg"].removeprefix("Value error, ").rstrip(".")
    if not details["loc"]:
        return f"{cause}."
    location = ".".join(map(str, details["loc"]))
    if details["type"] != "missing":
        location += f" = {details['input']!r:.60}"
    return f"{location}: {cause[0].lower()}{cause[1:]}."


class VersionedSchema(Schema):
    """A saved JSON document whose older formats are migrated when it is read."""

    MIGRATIONS: ClassVar[Sequence[Migration]] = ()
    """Entry n converts a document of format n + 1 to format n + 2."""

    format: int

    @classmethod
    def get_current_format(cls) -> int:
        """Return the format that this release writes."""
        return len(cls.MIGRATIONS) + 1

    @classmethod
    def from_json(cls, content: bytes | str, path: Path) -> Self:
        """Migrate and validate `content`, which was read from `path`."""
        current_format = cls.get_current_format()
        try:
            document = json.loads(content)
            saved_format = document["format"]
        except ValueError, KeyError, TypeError, RecursionError:
            raise UserError(f"{path} is damaged, or was not written by mojiscope.") from None
        if type(saved_format) is not int or not 1 <= saved_format <= current_format:
            raise NewerFormatError(
                f"{path} has format {saved_format!r:.20}, and this mojiscope reads formats up to "
                f"{current_format}. It needs a newer mojiscope."
            )
        try:
            for migrate in cls.MIGRATIONS[saved_format - 1 :]:
                document = migrate(document)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise UserError(f"{path} is damaged: it cannot be migrated ({error!r:.60}).") from None
        return super().from_json(json.dumps(document | {"format": current_format}), path)


def read_toml(path: Path) -> dict[str, Any]:
    """Parse the TOML file at `path`, which is UTF-8 unless it has a byte-order mark."""
    text = "\n".join(read_lines(path, encoding_option=None))
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML: {error}.") from None


def hash_bytes(content: bytes) -> str:
    """Return the first 16 hexadecimal digits of the SHA-256 of `content`."""
    return hashlib.sha256(content).hexdigest()[:16]


def hash_json(*values: object) -> str:
    """Hash `values` as JSON with sorted keys."""
    return hash_bytes(json.dumps(values, sort_keys=True).encode())
