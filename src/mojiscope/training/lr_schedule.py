"""Learning rate schedules."""

from mojiscope.settings.base import Settings


def compute_learning_rate(settings: Settings, progress: float, stall_count: int) -> float:
    """Return the rate at `progress` (0 to 1), after `stall_count` epochs with no gain on dev."""
    match settings.schedule:
        case "constant":
            return settings.learning_rate
        case "halving":
            return settings.learning_rate * 0.5**stall_count
        case "linear":
            warmup = progress / settings.warmup
            decay = (1 - progress) / (1 - settings.warmup)
            return settings.learning_rate * min(warmup, decay)
