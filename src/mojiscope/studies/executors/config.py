"""The options that select where a study's jobs run."""

import re
from dataclasses import dataclass
from importlib.util import find_spec

from mojiscope.errors import UserError
from mojiscope.inference.device import DeviceConfig
from mojiscope.studies.job import Job

_SHARD_PATTERN = re.compile(r"([1-9]\d{0,5})/([1-9]\d{0,5})")


@dataclass(frozen=True)
class ExecutorConfig:
    """The device, the workers and the shard of one request."""

    device_config: DeviceConfig
    worker_count: int | None = None
    cluster_address: str | None = None
    shard: str | None = None
    """`I/N` for the I-th of N shards."""

    def __post_init__(self) -> None:
        if self.worker_count is not None and (self.worker_count < 1 or self.cluster_address):
            raise UserError(
                "`workers=` must be at least 1, and cannot be combined with `cluster=`."
            )
        if self.cluster_address and not find_spec("distributed"):
            raise UserError(
                '`cluster=` needs Dask. In the source directory, run: pip install ".[cluster]"'
            )
        if self.device_config.device != "cpu" and not self.cluster_address:
            self.device_config.resolve_device()
        _parse_shard(self.shard)

    def select_shard(self, jobs: list[Job]) -> list[Job]:
        """Return this shard's `jobs`. Round-robin over jobs sorted by cost balances the shards."""
        shard_number, shard_count = _parse_shard(self.shard)
        return jobs[shard_number - 1 :: shard_count]


def _parse_shard(shard: str | None) -> tuple[int, int]:
    """Return the one-based number of `shard` and the shard count."""
    match = _SHARD_PATTERN.fullmatch(shard or "1/1")
    if not match or int(match[1]) > int(match[2]):
        raise UserError(f"`shard={shard}` is not I/N with I from 1 to N, as in 2/8.")
    return int(match[1]), int(match[2])
