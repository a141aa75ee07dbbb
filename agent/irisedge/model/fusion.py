"""Probabilities and log-odds, and how several of them become one."""

import math
import statistics
from collections.abc import Iterable

# One frame can never be surer than this, so that one outlier cannot outvote all the others.
MAX_LOG_ODDS = 12.0


def probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-max(-MAX_LOG_ODDS, min(log_odds, MAX_LOG_ODDS))))


def fuse(probabilities: Iterable[float]) -> float:
    """The mean of log-odds. A person's frames are far from independent, so a sum would be overconfident."""
    least = probability(-MAX_LOG_ODDS)
    bounded = (max(least, min(value, 1 - least)) for value in probabilities)
    return probability(statistics.fmean(math.log(value / (1 - value)) for value in bounded))
