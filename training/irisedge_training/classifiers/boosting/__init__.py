"""The boosted stumps that Tapia & Arellano compare, and ONNX graphs for all of their tree ensembles."""

from .additive import GentleBoost, LogitBoost
from .base import BoostingError, StumpBooster
from .export import score_graph, scores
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
    "score_graph",
    "scores",
]
