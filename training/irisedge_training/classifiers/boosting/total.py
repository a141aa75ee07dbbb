"""TotalBoost: Warmuth, Liao & Rätsch, "Totally corrective boosting algorithms" (2006)."""

from math import log
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from .base import StumpBooster
from .margin import TOLERANCE, best_soft_margin, voted
from .stumps import Stump, StumpSearch, Vector

MAX_NEWTON_STEPS = 100
RIDGE = 1e-9  # stumps may be linearly dependent, which makes the Hessian singular


class Projection(NamedTuple):
    weights: Vector  # one a row, proportional to exp(-multipliers @ agreements)
    multipliers: Vector  # one a stump


def project(agreements: Vector, bound: float, start: Vector) -> Projection | None:
    """The row weights of greatest entropy that hold each stump's edge to the bound; None if none can.

    Takes Newton steps on the dual, from the multipliers `start`. They must stay non-negative, so each step
    is a non-negative least-squares problem.
    """

    def dual(multipliers: Vector) -> tuple[float, Vector]:
        margins = multipliers @ agreements
        weights = np.exp(margins.min() - margins)
        total = weights.sum()
        return log(total) - margins.min() + bound * multipliers.sum(), weights / total

    multipliers = start
    value, weights = dual(multipliers)
    for _ in range(MAX_NEWTON_STEPS):
        if value < 0:  # the dual is never below the entropy of feasible weights, so there are none
            return None
        edges = agreements @ weights
        gradient = bound - edges
        if np.abs(np.minimum(multipliers, gradient)).max() < TOLERANCE:
            return Projection(weights, multipliers)
        spread = (agreements - edges[:, None]) * np.sqrt(weights)
        root = cholesky(spread @ spread.T + RIDGE * np.eye(len(edges)))
        target = root @ multipliers - solve_triangular(root, gradient, trans="T")
        step = nnls(root, target, maxiter=30 * len(edges))[0] - multipliers
        while dual(multipliers + step)[0] > value + 1e-4 * gradient @ step + 1e-12:
            step /= 2
        multipliers = multipliers + step
        value, weights = dual(multipliers)
    return None  # the multipliers diverge: only weights with zeros are left, and the paper stops there too


class TotalBoost(StumpBooster):
    """Maximises the smallest margin, to within `precision` (the paper's nu) if it stops early.

    Each round reweights the rows so that every stump so far has an edge at least `precision` under the
    smallest edge that was found, and boosting stops when no weights can. A linear programme then sets the
    votes, and `margin_` is its value.

    The paper assumes rows that the stumps can separate. Where they cannot, the programme's votes serve only
    the worst rows, or cancel out, so the multipliers of the last reweighting are the votes instead.
    """

    def __init__(self, n_estimators: int = 100, precision: float = 0.01) -> None:
        self.n_estimators = n_estimators
        self.precision = precision

    def _boost(self, search: StumpSearch, labels: Vector) -> list[Stump]:
        self._require("precision", "between 0 and 1", lambda precision: 0 < precision < 1)
        stumps: list[Stump] = []
        agreements = np.empty((0, len(labels)))
        weights, multipliers = np.full(len(labels), 1 / len(labels)), np.empty(0)
        smallest_edge = 1.0
        while len(stumps) < self.n_estimators:
            stumps.append(search.largest_edge(labels, weights))
            agreements = np.vstack([agreements, labels * stumps[-1](search.X)])
            smallest_edge = min(smallest_edge, agreements[-1] @ weights)
            multipliers = np.append(multipliers, 0)
            projection = project(agreements, smallest_edge - self.precision, multipliers)
            if projection is None:
                break
            weights, multipliers = projection
        hard = best_soft_margin(agreements, nu=1 / len(labels), guess=multipliers)
        self.margin_ = hard.value
        if hard.value <= TOLERANCE and multipliers.any():
            return voted(stumps, multipliers)
        return voted(stumps, hard.votes)
