"""Detection of runs whose training ended before the dev score had converged."""

from mojiscope.inference.manifest import TrainingMetadata

_WINDOW_FRACTION = 0.2
_RELATIVE_GAIN_THRESHOLD = 0.03
_ABSOLUTE_GAIN_THRESHOLD = 1.0


def is_undertrained(training: TrainingMetadata) -> bool:
    """Return whether `training` peaked at its last epoch while it was still improving.

    Over the last fifth of the epochs, the best dev score must have improved, per epoch, by 3%
    or, on a scale of 0 to 100, by one point. A single epoch never shows convergence.
    """
    scores = [metrics.dev for metrics in training.history]
    if training.best_epoch < len(scores):
        return False
    if len(scores) == 1:
        return True
    window_size = max(1, int(_WINDOW_FRACTION * len(scores)))
    # The last score is the best, so the nearest earlier one was the best before the window.
    gain_per_epoch = min(abs(scores[-1] - score) for score in scores[:-window_size]) / window_size
    if gain_per_epoch > _RELATIVE_GAIN_THRESHOLD * scores[-1]:
        return True
    return "perplexity" not in training.dev_metric and gain_per_epoch > _ABSOLUTE_GAIN_THRESHOLD
