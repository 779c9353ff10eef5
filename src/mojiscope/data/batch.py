"""The batch: all that a network sees."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Self

import torch
from torch import Tensor

from mojiscope.data.axes import SENTENCES, TOKENS, AxisVisitor
from mojiscope.ops.layout import SequenceLayout


@dataclass(frozen=True)
class Batch:
    """Sentences as flat tensors, one sentence after another.

    A value of `inputs` or `targets` is a tensor or a dataclass of tensors, which its field defines.
    """

    layout: SequenceLayout
    """The length and the start of each sentence."""
    inputs: Mapping[str, Any]
    """By the name of the input field."""
    targets: Mapping[str, Any]
    """By the name of the label. Empty for prediction, so decoding cannot see a gold label."""

    @property
    def sentence_count(self) -> int:
        return len(self.layout.lengths)

    def visit_axes(self, visitor: AxisVisitor) -> Self:
        """Visit each field. A plain tensor has one row a token."""

        def visit_fields(values: Mapping[str, Any]) -> dict[str, Any]:
            return {
                name: visitor.visit_tensor(value, TOKENS)
                if isinstance(value, Tensor)
                else value.visit_axes(visitor)
                for name, value in values.items()
            }

        layout = visitor.visit_layout(self.layout, SENTENCES, TOKENS)
        return type(self)(layout, visit_fields(self.inputs), visit_fields(self.targets))

    def to(self, device: torch.device) -> Self:
        """Return this batch with every tensor on `device`."""
        if self.layout.lengths.device == device:
            return self
        return map_tensors(lambda tensor: tensor.to(device), self)


def map_tensors[T](function: Callable[[Tensor], Tensor], value: T) -> T:
    """Apply `function` to each tensor in `value`, through dataclasses, mappings and lists."""
    mapped: Any = value
    if isinstance(value, Tensor):
        mapped = function(value)
    elif isinstance(value, Mapping):
        mapped = {key: map_tensors(function, item) for key, item in value.items()}
    elif isinstance(value, list):
        mapped = [map_tensors(function, item) for item in value]
    elif is_dataclass(value):
        members = {field.name: getattr(value, field.name) for field in fields(value)}
        dataclass_type: Any = type(value)
        mapped = dataclass_type(**map_tensors(function, members))
    return mapped  # type: ignore[no-any-return]
