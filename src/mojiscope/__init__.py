"""Measure what characters contribute to neural taggers, parsers and translators.

Each name is imported when it is first used, so `import mojiscope` costs nothing.
"""

from mojiscope.errors import Failure, UserError
from mojiscope.version import __version__
lazy from mojiscope.api.corpora import describe, fetch, read
lazy from mojiscope.api.correlation import correlate
lazy from mojiscope.api.demo import demo
lazy from mojiscope.api.features import features
lazy from mojiscope.api.loading import load
lazy from mojiscope.api.model import Model
lazy from mojiscope.api.probing import influence
lazy from mojiscope.api.scoring import score
lazy from mojiscope.api.study import estimate_seeds, plan, report, study
lazy from mojiscope.api.training import train

__all__ = [
    "Failure",
    "Model",
    "UserError",
    "__version__",
    "correlate",
    "demo",
    "describe",
    "estimate_seeds",
    "features",
    "fetch",
    "influence",
    "load",
    "plan",
    "read",
    "report",
    "score",
    "study",
    "train",
]
