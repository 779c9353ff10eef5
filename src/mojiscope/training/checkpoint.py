"""A checkpoint: every tensor of a run and its `TrainState`, in one safetensors file."""

import json
import time
import zlib
from pathlib import Path
from typing import Any

import safetensors
from safetensors.torch import save
from torch import Tensor

from mojiscope.errors import DamagedCheckpointError, UserError
from mojiscope.io.writing import write_bytes
from mojiscope.training.state import TrainState

_MIN_INTERVAL_SECONDS = 2.0
_MAX_INTERVAL_SECONDS = 120.0
_INTERVAL_TO_WRITE_TIME_RATIO = 50
"""Within the bounds on the interval, writing checkpoints takes 2% of the training time."""
_RESTART_ADVICE = "To start again, use `overwrite=True` without `resume=True`."


class Checkpoint:
    """The checkpoint at `path` of the run with this `RunSpec.identity`."""

    def __init__(self, path: Path, identity: dict[str, Any]) -> None:
        self.path = path
        self.identity = identity
        self._next_write_time = 0.0

    def is_due(self) -> bool:
        """Return whether the interval since the last `write` has elapsed."""
        return time.monotonic() >= self._next_write_time

    def write(self, tensors: dict[str, Tensor], state: TrainState) -> None:
        """Replace the checkpoint atomically with `tensors` and `state`."""
        start_time = time.monotonic()
        host_tensors = {name: tensor.detach().cpu() for name, tensor in tensors.items()}
        metadata = {"identity": json.dumps(self.identity), "position": state.model_dump_json()}
        metadata["checksum"] = _compute_checksum(host_tensors, metadata)
        write_bytes(self.path, save(host_tensors, metadata))
        end_time = time.monotonic()
        interval = _INTERVAL_TO_WRITE_TIME_RATIO * (end_time - start_time)
        interval = min(max(interval, _MIN_INTERVAL_SECONDS), _MAX_INTERVAL_SECONDS)
        self._next_write_time = end_time + interval

    def restore(self, tensors: dict[str, Tensor]) -> TrainState:
        """Load `tensors` in place, and return the saved state. On an error, they are unchanged."""
        try:
            with safetensors.safe_open(self.path, "pt") as file:
                metadata = file.metadata()
                saved_tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
            saved_identity = dict(json.loads(metadata["identity"]))
            state = TrainState.model_validate_json(metadata["position"])
        except safetensors.SafetensorError, KeyError, TypeError, ValueError:
            raise self._make_damage_error("it cannot be parsed") from None
        # The checkpoints of release 0.1.0 have no checksum.
        if metadata.keys() != {"identity", "position"}:
            checksum = _compute_checksum(saved_tensors, metadata)
            if metadata.get("checksum") != checksum:
                raise self._make_damage_error("its checksum does not match")
        self._check_identity(saved_identity)
        if _get_shapes(saved_tensors) != _get_shapes(tensors):
            raise self._make_damage_error("its tensors are not this model's")
        for name, tensor in tensors.items():
            tensor.detach().copy_(saved_tensors[name])
        return state

    def _check_identity(self, saved_identity: dict[str, Any]) -> None:
        keys = self.identity | saved_identity
        changed_keys = [key for key in keys if saved_identity.get(key) != self.identity.get(key)]
        if changed_keys:
            raise UserError(
                f"{self.path.parent} cannot be resumed: it was started with other "
                f"{', '.join(changed_keys)}. {_RESTART_ADVICE}"
            )

    def _make_damage_error(self, cause: str) -> DamagedCheckpointError:
        return DamagedCheckpointError(f"{self.path} is damaged: {cause}. {_RESTART_ADVICE}")


def _get_shapes(tensors: dict[str, Tensor]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(tensor.shape) for name, tensor in tensors.items()}


def _compute_checksum(tensors: dict[str, Tensor], metadata: dict[str, str]) -> str:
    checksum = zlib.crc32((metadata["identity"] + metadata["position"]).encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].numpy(), checksum)
    return f"{checksum:08x}"
