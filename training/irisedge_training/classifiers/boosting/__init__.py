"""The boosted stumps that Tapia & Arellano compare."""

from .additive import GentleBoost, LogitBoost
from .base import BoostingError, StumpBooster, scores
from .lp import LPBoost
from .robust import RobustBoost
from .total import TotalBoost

__all__ = [
    "BoostingError",
    "GentleBoost",
    "LPBoost",
    "LogitBoost",
    "RobustBoost",
    "StumpBooster",
    "TotalBoost",
    "scores",
]
