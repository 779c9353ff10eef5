"""Named axes: how a batch declares which of its tensors have equal first dimensions."""

from abc import ABC, abstractmethod
from typing import Protocol, Self

from torch import Tensor

from mojiscope.ops.layout import SequenceLayout

SENTENCES = "sentences"
TOKENS = "tokens"


class AxisVisitor(ABC):
    """Sees each tensor and each layout of a batch, and returns its replacement."""

    @abstractmethod
    def visit_tensor(self, tensor: Tensor, axis: str | None) -> Tensor:
        """Visit `tensor`, whose first dimension is `axis`. With None, its shape is constant."""

    @abstractmethod
    def visit_layout(
        self, layout: SequenceLayout, axis: str, token_axis: str, *, is_unrolled: bool = False
    ) -> SequenceLayout:
        """Visit `layout`, which divides `token_axis` into the sequences of `axis`.

        `is_unrolled` means that the network launches kernels for each step up to `max_length`.
        """


class HasAxes(Protocol):
    """A dataclass of tensors that can be padded."""

    def visit_axes(self, visitor: AxisVisitor) -> Self:
        """Return a copy in which `visitor` has replaced each tensor and each layout."""
