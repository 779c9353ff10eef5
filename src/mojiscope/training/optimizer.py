"""AdamW and SGD with gradient clipping, which update only the embedding rows that a batch used.

The classes of `torch.optim` have no such sparse update, so this calls their functional forms.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from mojiscope.ops.threads import map_parallel
from mojiscope.settings.base import Settings

BETA1 = 0.9
EPSILON = 1e-8
_MIN_PARALLEL_WEIGHTS = 2_000_000


class _RowGradient(NamedTuple):
    """The gradient of the `rows` of an embedding table."""

    rows: Tensor
    values: Tensor
    """A row that is listed several times has its whole gradient each time."""
    distinct_values: Tensor
    """A tensor that holds the gradient of each row once, for the norm."""


class _Update(NamedTuple):
    """The gradient of one parameter, and the tensors that it changes."""

    gradient: Tensor
    distinct_gradient: Tensor
    tensors: list[Tensor]
    """The weight and its moments; for a sparse gradient, copies of their `rows`."""
    full_tensors: list[Tensor]
    rows: Tensor | None


class Optimizer:
    """Updates `parameters` from their gradients. `state` is all that a checkpoint needs."""

    def __init__(self, parameters: dict[str, Tensor], settings: Settings) -> None:
        self.parameters = parameters
        self.settings = settings
        device = next(iter(parameters.values())).device
        self.step_count = torch.zeros((), device=device)
        self.state = {"steps": self.step_count}
        self.moments: dict[str, list[Tensor]] = {name: [] for name in parameters}
        if settings.optimizer == "adam":
            for name, parameter in parameters.items():
                exp_avg, exp_avg_sq = torch.zeros_like(parameter), torch.zeros_like(parameter)
                self.moments[name] = [exp_avg, exp_avg_sq]
                self.state |= {f"first.{name}": exp_avg, f"second.{name}": exp_avg_sq}
        self._apply = self._apply_adamw if settings.optimizer == "adam" else self._apply_sgd

    @torch.no_grad()
    def step(self, learning_rate: float) -> float:
        """Clip, apply and clear the gradients, and return their norm. Skip a non-finite update."""
        updates = self._collect_updates(_coalesce_rows)
        partitions = [updates]
        if sum(update.gradient.numel() for update in updates) > _MIN_PARALLEL_WEIGHTS:
            partitions = [updates[0::2], updates[1::2]]
        partition_norms = map_parallel(_compute_gradient_norms, partitions)
        norm: float = torch.stack([*norms for norms in partition_norms]).norm().item()
        if math.isfinite(norm):
            grad_scale = max(1.0, norm / self.settings.clip) if self.settings.clip else 1.0
            map_parallel(lambda part: self._apply(part, learning_rate, grad_scale), partitions)
            self._finish_step(updates)
        return norm

    @torch.no_grad()
    def enqueue_step(self, learning_rate: Tensor) -> Tensor:
        """Do what `step` does with static shapes and no synchronization, whatever the norm."""
        updates = self._collect_updates(_sum_repeated_rows)
        norm = torch.nn.utils.get_total_norm([update.distinct_gradient for update in updates])
        grad_scale = (norm / self.settings.clip).clamp_(min=1) if self.settings.clip else 1.0
        self._apply(updates, learning_rate, grad_scale)
        self._finish_step(updates)
        return norm

    def _collect_updates(self, sum_rows: Callable[[Tensor], _RowGradient]) -> list[_Update]:
        updates = []
        for name, parameter in self.parameters.items():
            gradient = parameter.grad
            if gradient is None:
                continue
            parameter.grad = None
            full_tensors = [parameter, *self.moments[name]]
            if gradient.is_sparse:
                rows, values, distinct_values = sum_rows(gradient)
                tensors = [tensor.index_select(0, rows) for tensor in full_tensors]
                updates.append(_Update(values, distinct_values, tensors, full_tensors, rows))
            else:
                updates.append(_Update(gradient, gradient, full_tensors, full_tensors, None))
        return updates

    def _finish_step(self, updates: Sequence[_Update]) -> None:
        self.step_count += 1
        for update in updates:
            if update.rows is not None:
                for full_tensor, tensor in zip(update.full_tensors, update.tensors, strict=True):
                    full_tensor.index_copy_(0, update.rows, tensor)

    @torch.no_grad()
    def _apply_sgd(
        self, updates: Sequence[_Update], learning_rate: float | Tensor, grad_scale: float | Tensor
    ) -> None:
        step_size = -learning_rate / grad_scale
        for update in updates:
            (weight,) = update.tensors
            if isinstance(step_size, Tensor):
                weight.addcmul_(update.gradient, step_size)
            else:
                weight.add_(update.gradient, alpha=step_size)

    @torch.no_grad()
    def _apply_adamw(
        self, updates: Sequence[_Update], learning_rate: float | Tensor, grad_scale: float | Tensor
    ) -> None:
        weights, exp_avgs, exp_avg_sqs = zip(*(update.tensors for update in updates), strict=True)
        is_scaled = isinstance(grad_scale, Tensor) or grad_scale > 1
        adamw(
            params=list(weights),
            grads=[update.gradient for update in updates],
            exp_avgs=list(exp_avgs),
            exp_avg_sqs=list(exp_avg_sqs),
            max_exp_avg_sqs=[],
            state_steps=list(self.step_count.repeat(len(updates)).unbind()),  # each is incremented
            fused=True,
            grad_scale=torch.as_tensor(grad_scale, device=weights[0].device) if is_scaled else None,
            amsgrad=False,
            beta1=BETA1,
            beta2=self.settings.beta2,
            lr=learning_rate,
            weight_decay=self.settings.weight_decay,
            eps=EPSILON,
            maximize=False,
        )


def _coalesce_rows(gradient: Tensor) -> _RowGradient:
    gradient = gradient.coalesce()
    return _RowGradient(gradient.indices()[0], gradient.values(), gradient.values())


def _sum_repeated_rows(gradient: Tensor) -> _RowGradient:
    """Sum the entries of each row, and keep the repetitions, which then get equal updates."""
    rows, values = gradient._indices()[0], gradient._values()
    # The scatter leaves an arbitrary one of each row's entries, which then represents that row.
    entries = torch.arange(len(rows), device=rows.device)
    entry_by_row = rows.new_empty(len(gradient)).scatter_(0, rows, entries)
    representatives = entry_by_row.index_select(0, rows)
    sums = torch.zeros_like(values).index_add_(0, representatives, values)
    return _RowGradient(rows, sums.index_select(0, representatives), sums)


def _compute_gradient_norms(updates: Sequence[_Update]) -> list[Tensor]:
    return [torch.linalg.vector_norm(update.gradient) for update in updates]
