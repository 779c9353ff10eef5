"""Registries: the built-in tasks, probes, features and metrics, and those of other packages."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any
lazy from importlib import metadata

from mojiscope.errors import UserError, make_unknown_name_error


class Registry[T](Mapping[str, T]):
    """The `built_in` entries of one `kind`, then the entry points of the group `mojiscope.KINDs`.

    `adapt(name, value)` converts an entry point's object to an entry, or raises `TypeError`.
    A built-in name cannot be replaced, and looking one up reads no package metadata.
    """

    def __init__(
        self, kind: str, built_in: Mapping[str, T], adapt: Callable[[str, Any], T]
    ) -> None:
        self.kind = kind
        self.built_in = built_in
        self._adapt = adapt
        self._loaded: dict[str, T] = {}

    @cached_property
    def _entry_points(self) -> dict[str, list[metadata.EntryPoint]]:
        entry_points: dict[str, list[metadata.EntryPoint]] = {}
        for entry_point in metadata.entry_points(group=f"mojiscope.{self.kind}s"):
            entry_points.setdefault(entry_point.name, []).append(entry_point)
        return entry_points

    def __contains__(self, name: object) -> bool:
        return name in self.built_in or name in self._entry_points

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self.built_in, *sorted(self._entry_points)]))

    def __len__(self) -> int:
        return len(self.built_in.keys() | self._entry_points.keys())

    def __getitem__(self, name: str) -> T:
        if name in self.built_in:
            return self.built_in[name]
        if name not in self._loaded:
            self._loaded[name] = self._load_entry(self._get_entry_point(name))
        return self._loaded[name]

    def resolve(self, name: str) -> T:
        """Return the entry `name`, or raise a `UserError` that lists the choices."""
        if name not in self:
            raise make_unknown_name_error(self.kind, name, self)
        return self[name]

    def get_version(self, name: str) -> str | None:
        """Return the version of the package that provides `name`; None if it is built in."""
        if name in self.built_in:
            return None
        distribution = self._get_entry_point(name).dist
        return distribution.version if distribution else "unknown"

    def _get_entry_point(self, name: str) -> metadata.EntryPoint:
        entry_points = self._entry_points[name]
        targets = sorted({entry_point.value for entry_point in entry_points})
        if len(targets) > 1:
            raise UserError(
                f"Several packages provide the {self.kind} {name!r}: {' and '.join(targets)}. "
                "Uninstall all but one."
            )
        return entry_points[0]

    def _load_entry(self, entry_point: metadata.EntryPoint) -> T:
        try:
            return self._adapt(entry_point.name, entry_point.load())
        except Exception as error:  # importing another package can raise anything
            raise UserError(
                f"Cannot load the {self.kind} {entry_point.name!r} "
                f"from {entry_point.value}: {error}"
            ) from error


def require_callable(name: str, value: Any) -> Callable[..., Any]:
    """Return `value`, the entry `name`, if it is a function."""
    if not callable(value):
        raise TypeError(f"expected a function, not {type(value).__name__}")
    return value  # type: ignore[no-any-return]
