"""The registry of probes, and the syntax of their names."""

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

from mojiscope.chars import variants
from mojiscope.corpora.examples import TEXT_CHANNEL
from mojiscope.errors import UserError
from mojiscope.io.cache import hash_file
from mojiscope.probing import noise, rewrites
from mojiscope.probing.context import ProbeContext
from mojiscope.registry import Registry, require_callable
from mojiscope.settings.base import ChannelKind

DEFAULT_DRAW_COUNT = 3
_IMPORT_PATH = re.compile(r"([A-Za-z_][\w.]*):([A-Za-z_]\w*)")
_AFFIX_LENGTH = re.compile(r"[1-9][0-9]{0,3}")
_RATE = re.compile(r"0|1(\.0+)?|0?\.[0-9]+")
_NOISE_NAME = re.compile(r"(?P<name>.*?)(?::(?P<rate>[0-9.]+))?(?P<suffix>(?:[#@].*)?)")

type Rewrite = Callable[[str, ProbeContext], str]


@dataclass(frozen=True)
class Probe:
    """An intervention that removes information from a channel."""

    name: str
    rewrite: Rewrite | None
    """None keeps the symbols, and replaces their vectors with the channel's mean."""
    kinds: tuple[ChannelKind, ...] = ("spelling", "text")
    reuse_count: int = 1
    """How many occurrences of a word share one random rewriting. A model spells each distinct
    word once, so a probe that invents words would otherwise triple its work."""
    rate: float | None = None
    """For noise, which rewrites the text of every channel: the share that it changes of the words
    that it can change. None for any other probe."""


_ALL_KINDS: tuple[ChannelKind, ...] = ("spelling", "lookup", "feature", "text")
_AFFIX_REWRITES = {"prefix": rewrites.mask_prefix, "suffix": rewrites.mask_suffix}
_NOISE_REWRITES: dict[str, Rewrite] = {
    "transpose": noise.transpose_letters,
    "drop": noise.drop_letter,
    "double": noise.double_letter,
    "shuffle-interior": noise.shuffle_interior,
    "lowercase": noise.convert_to_lowercase,
    "strip-diacritics": partial(noise.convert_graphemes, variants.strip_diacritics),
    "full-width": partial(noise.convert_graphemes, variants.convert_to_full_width),
    "half-width": partial(noise.convert_graphemes, variants.convert_to_half_width),
    "other-kana": partial(noise.convert_graphemes, variants.switch_kana),
    "same-radical": partial(noise.replace_kanji, same_radical=True),
    "other-radical": partial(noise.replace_kanji, same_radical=False),
}
NOISE_PROBES = {
    name: Probe(name, rewrite, _ALL_KINDS, rate=1.0) for name, rewrite in _NOISE_REWRITES.items()
}
CHANNEL_PROBES = {
    probe.name: probe
    for probe in (
        Probe("unseen", rewrites.mask_characters, _ALL_KINDS),
        Probe("unseen-fixed", rewrites.mask_with_fixed_length),
        Probe("swap", rewrites.swap_word, _ALL_KINDS),
        Probe("swap-matched", rewrites.swap_similar_word, _ALL_KINDS),
        Probe("mean", None, ("spelling", "lookup", "feature")),
        Probe("shuffle", rewrites.shuffle_characters, reuse_count=16),
        Probe(
            "random", rewrites.sample_characters, ("spelling", "feature", "text"), reuse_count=16
        ),
        Probe("prefix", rewrites.mask_prefix),
        Probe("suffix", rewrites.mask_suffix),
    )
}
_RESEGMENT_PROBE = Probe("resegment", noise.resegment_word, ("text",), rate=1.0)
TEXT_DEFAULT_PROBES = ("shuffle-interior", "resegment")
"""For a model whose only channel is `text`."""
_BUILT_IN = CHANNEL_PROBES | NOISE_PROBES | {_RESEGMENT_PROBE.name: _RESEGMENT_PROBE}


def _adapt_probe(name: str, value: Any) -> Probe:
    """Convert another package's entry `name`: a `Probe`, or a function of (spelling, draw)."""
    if isinstance(value, Probe):
        return replace(value, name=name)
    return Probe(name, require_callable(name, value), _ALL_KINDS)


PROBES = Registry("probe", _BUILT_IN, _adapt_probe)


def get_probe_key(name: str) -> str:
    """Return the key of a probe's saved results: its `name`, with its version if it has one."""
    if match := _IMPORT_PATH.fullmatch(name):
        source_file = inspect.getsourcefile(_import_attribute(match[1], match[2]))
        return f"{name}@{hash_file(Path(str(source_file)))}"
    version = PROBES.get_version(resolve_probe(name).name.partition(":")[0])
    return name if version is None else f"{name}@{version}"


def _import_attribute(module_name: str, attribute: str) -> Rewrite:
    try:
        return require_callable(attribute, getattr(import_module(module_name), attribute))
    except (ImportError, AttributeError, TypeError) as error:
        raise UserError(f"Cannot load the probe {module_name}:{attribute}: {error}.") from None


def resolve_probe(request: str | Rewrite | Probe) -> Probe:
    """Resolve `request`: a name, `suffix:2`, `drop:0.1`, `module:attribute`, or a function."""
    if isinstance(request, Probe):
        return request
    if callable(request):
        return _wrap_function(request)
    name, separator, argument = request.partition(":")
    if name not in _BUILT_IN and (match := _IMPORT_PATH.fullmatch(request)):
        return Probe(request, _import_attribute(match[1], match[2]), _ALL_KINDS)
    probe = PROBES.resolve(name)
    if not separator:
        return probe
    if probe.rate is not None:
        if not _RATE.fullmatch(argument):
            raise UserError(
                f"Invalid probe {request!r}: a rate is from 0 to 1, as in {name}:0.1,0.25,0.5."
            )
        return replace(probe, name=request, rate=float(argument))
    if name not in _AFFIX_REWRITES or not _AFFIX_LENGTH.fullmatch(argument):
        raise UserError(
            f"Invalid probe {request!r}: only prefix and suffix take a length, as in suffix:2, "
            "and only noise takes a rate, as in drop:0.1."
        )
    rewrite = partial(_AFFIX_REWRITES[name], length=int(argument))
    return replace(probe, name=request, rewrite=rewrite)


def expand_rates[T](requests: Iterable[str | T]) -> list[str | T]:
    """Return `requests` with one for each rate: `drop:0.1,0.2` gives `drop:0.1` and `drop:0.2`."""
    expanded: list[str | T] = []
    for request in requests:
        if isinstance(request, str) and ":" in request:
            name, _, arguments = request.partition(":")
            expanded += [f"{name}:{argument.strip()}" for argument in arguments.split(",")]
        else:
            expanded.append(request)
    return expanded


def parse_noise_name(probe_name: str) -> tuple[str, float]:
    """Split `probe_name`, such as `drop:0.1`, into the name of its noise and its rate."""
    match = _NOISE_NAME.fullmatch(probe_name)
    assert match is not None
    return match["name"] + match["suffix"], float(match["rate"] or 1)


def _wrap_function(function: Rewrite) -> Probe:
    """Return a probe for `function`, named so that it is not mistaken for a built-in one."""
    for probe in _BUILT_IN.values():
        if function is probe.rewrite:
            return probe
    name = getattr(function, "__name__", "custom")
    if name.replace("_", "-").partition(":")[0] in CHANNEL_PROBES:
        name = f"custom:{name}"
    return Probe(name, function, _ALL_KINDS)


def resolve_probes(requests: Iterable[str | Rewrite | Probe]) -> list[Probe]:
    """Return a probe for each distinct request. A repeated name gets `#2`, `#3` and so on."""
    distinct_requests: list[str | Rewrite | Probe] = []
    for request in expand_rates(requests):
        if request not in distinct_requests:
            distinct_requests.append(request)
    probes: dict[str, Probe] = {}
    for probe in map(resolve_probe, distinct_requests):
        name = probe.name
        serial_numbers = count(2)
        while name in probes:
            name = f"{probe.name}#{next(serial_numbers)}"
        probes[name] = replace(probe, name=name)
    return list(probes.values())


def select_channel(probe: Probe, channel: str) -> str:
    """Return the channel that `probe` rewrites, in a request for `channel`."""
    return channel if probe.rate is None else TEXT_CHANNEL


def check_probe_compatibility(channels: dict[str, ChannelKind], channel: str, probe: Probe) -> None:
    """Refuse a `channel` that is not in `channels`, or a `probe` that does not apply to it."""
    if probe.rate is not None:
        if channel != TEXT_CHANNEL:
            raise UserError(
                f"The noise {probe.name} rewrites the text that every channel reads, not "
                f"{channel} alone. Name no channel for it."
            )
        if set(probe.kinds).isdisjoint(channels.values()):
            raise UserError(f"The probe {probe.name} is for Hugging Face models, as in hf:NAME.")
        return
    if channel not in channels:
        raise UserError(f"This model has no channel {channel!r}. It has {', '.join(channels)}.")
    if channels[channel] not in probe.kinds:
        valid_names = ", ".join(
            name for name, other in CHANNEL_PROBES.items() if channels[channel] in other.kinds
        )
        raise UserError(
            f"The probe {probe.name} makes no sense for {channel}. Choose {valid_names}."
        )
