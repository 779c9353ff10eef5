"""The device and the thread count with which a model runs."""

import os
from dataclasses import dataclass

lazy import torch
lazy from loky import cpu_count

from mojiscope.errors import UserError

MAX_USEFUL_THREADS = 8


def count_usable_cores() -> int:
    """Count the cores that this process may use, within its cgroup and affinity limits."""
    return int(cpu_count())


@dataclass(frozen=True)
class DeviceConfig:
    """A device, and a number of CPU threads. On the CPU, results do not depend on `threads`."""

    device: str = "cpu"
    threads: int | None = None

    def __post_init__(self) -> None:
        if self.threads is not None and self.threads < 1:
            raise UserError(f"`threads=` must be at least 1, not {self.threads}.")

    def get_thread_count(self) -> int:
        """Return `threads`, or by default the core count, up to `MAX_USEFUL_THREADS`."""
        return self.threads or min(os.process_cpu_count() or 1, MAX_USEFUL_THREADS)

    def resolve_device(self) -> torch.device:
        """Return `device` as a `torch.device`. Raise a `UserError` if it is unavailable."""
        if self.device == "cpu":
            return torch.device("cpu")
        device_type, _, index = self.device.partition(":")
        index = index or "0"
        if device_type != "cuda" or not index.isdecimal():
            raise UserError(f"Unknown device {self.device!r}. Choose cpu, cuda or cuda:N.")
        if int(index) >= torch.cuda.device_count():
            raise UserError(f"There is no device {self.device}: PyTorch sees no such GPU.")
        return torch.device(self.device)
