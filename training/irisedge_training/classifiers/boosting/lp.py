"""LPBoost: Demiriz, Bennett & Shawe-Taylor, "Linear programming boosting via column generation" (2002)."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from .base import BoostingError, StumpBooster
from .stumps import Stump, StumpSearch, Vector

TOLERANCE = 1e-6  # just above that of HiGHS


class SoftMargin(NamedTuple):
    value: float  # by duality, also the largest edge of any of the stumps under `weights`
    votes: Vector  # one a stump, summing to 1
    weights: Vector  # one a row, summing to 1


def best_soft_margin(agreements: Vector, max_weight: float) -> SoftMargin:
    """The best vote among stumps, given as [stump, row]: +1 where it is right and -1 where it is wrong.

    Solves the dual, which has only one constraint a stump: find row weights, none above `max_weight`, that
    make the least weighted error as large as possible. A `max_weight` of 1 gives the hard margin.
    """
    stumps, rows = agreements.shape
    solved = linprog(
        c=np.append(np.zeros(rows), -1),
        A_ub=np.column_stack([(agreements - 1) / 2, np.ones(stumps)]),  # errors are sparser than edges
        b_ub=np.zeros(stumps),
        A_eq=[np.append(np.ones(rows), 0)],
        b_eq=[1],
        bounds=[(0, max_weight)] * rows + [(None, None)],
        method="highs-ds",
        options={"presolve": False},
    )
    if not solved.success:
        raise BoostingError(f"the margin's linear programme was not solved: {solved.message}")
    return SoftMargin(1 + 2 * solved.fun, -solved.ineqlin.marginals, solved.x[:-1])


def voted(stumps: list[Stump], votes: Vector) -> list[Stump]:
    return [stump.scaled(vote) for stump, vote in zip(stumps, votes, strict=True) if vote > 0]


class LPBoost(StumpBooster):
    """Maximises the soft margin, solving again for all votes after each new stump.

    At most a share `nu` of the rows end inside the margin. Boosting stops early once no stump can raise
    `soft_margin_`, which is then the optimum over all stumps. Scores lie between -1 and 1.
    """

    def __init__(self, n_estimators: int = 100, nu: float = 0.5) -> None:
        self.n_estimators = n_estimators
        self.nu = nu

    def _boost(self, search: StumpSearch, labels: Vector) -> list[Stump]:
        self._require("nu", "above 0 and at most 1", lambda nu: 0 < nu <= 1)
        stumps: list[Stump] = []
        agreements = np.empty((0, len(labels)))
        best = SoftMargin(-np.inf, np.empty(0), np.full(len(labels), 1 / len(labels)))
        while len(stumps) < self.n_estimators:
            stump = search.largest_edge(labels, best.weights)
            agreement = labels * stump(search.X)
            if best.weights @ agreement <= best.value + TOLERANCE:
                break
            stumps.append(stump)
            agreements = np.vstack([agreements, agreement])
            best = best_soft_margin(agreements, max_weight=1 / (self.nu * len(labels)))
        self.soft_margin_ = best.value
        return voted(stumps, best.votes)
