"""A row of the benchmark table."""

from dataclasses import dataclass

from timing import Measurement

HEADER = [
    *("work", "ours (s)", "peer", "peer (s)", "ratio", "target"),
    *("our score", "peer's score", "our MB", "peer's MB", "note"),
]


@dataclass(frozen=True)
class Row:
    """One workload, optionally compared with a peer program."""

    workload: str
    measurement: Measurement
    peer_name: str = ""
    peer_measurement: Measurement | None = None
    target_speedup: float | None = None
    score: float | None = None
    peer_score: float | None = None
    note: str = ""

    def format_cells(self) -> list[object]:
        """Return the value for each column of `HEADER`, or None where there is none."""
        peer = self.peer_measurement
        return [
            self.workload,
            _format_seconds(self.measurement.seconds),
            self.peer_name,
            _format_seconds(peer.seconds) if peer else None,
            f"{peer.seconds / self.measurement.seconds:.1f}×" if peer else None,
            f"{self.target_speedup:g}×" if self.target_speedup else None,
            self.score,
            self.peer_score,
            _round_megabytes(self.measurement),
            _round_megabytes(peer),
            self.note,
        ]


def _format_seconds(seconds: float) -> str:
    if seconds >= 100:
        return f"{seconds:,.0f}"
    if seconds >= 1:
        return f"{seconds:.1f}"
    if seconds >= 0.1:
        return f"{seconds:.2f}"
    return f"{seconds:.4f}"


def _round_megabytes(measurement: Measurement | None) -> int | None:
    if measurement is None or measurement.peak_megabytes is None:
        return None
    return round(measurement.peak_megabytes)
