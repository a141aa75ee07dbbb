"""The linear programme that finds the votes with the best soft margin, for LPBoost and TotalBoost.

Stumps are given as `agreements` [stump, row]: +1 where a stump is right, and -1 where it is wrong. HiGHS
solves the dual, which has one constraint a stump: weight the rows, none above 1 / (nu * rows), so that the
least weighted error is as large as possible.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog

from .base import BoostingError
from .stumps import Stump, Vector

TOLERANCE = 1e-6  # just above that of HiGHS

# The rows that start free, on each side of the guessed margin. These set the speed, never the result.
BAND_ROWS = 250
BAND_SHARE = 0.1


class SoftMargin(NamedTuple):
    value: float  # the mean margin of the worst share nu of the rows; by duality, also the largest edge
    votes: Vector  # one a stump, summing to 1
    weights: Vector  # one a row, summing to 1


def best_soft_margin(agreements: Vector, nu: float, guess: Vector) -> SoftMargin:
    """The exact optimum, found sooner the closer `guess` is to its votes. A nu of 1 / rows is a hard margin.

    At the optimum, rows inside the margin have the full weight and rows outside it have none. So only those
    near it are left to the solver, and any other that then lands on its wrong side joins them.
    """
    rows = agreements.shape[1]
    rank = (guess @ agreements).argsort(kind="stable").argsort()
    is_inside = rank < nu * rows
    is_free = np.abs(rank - nu * rows) <= max(BAND_ROWS, BAND_SHARE * rows)
    while True:
        best, boundary = _solve(agreements, 1 / (nu * rows), is_free, is_inside & ~is_free)
        beyond = best.votes @ agreements - boundary
        misplaced = ~is_free & (np.where(is_inside, beyond, -beyond) > TOLERANCE)
        if not misplaced.any():
            return best
        is_free |= misplaced


def _solve(
    agreements: Vector, max_weight: float, is_free: NDArray[np.bool], is_full: NDArray[np.bool]
) -> tuple[SoftMargin, float]:
    """The optimum over the free rows' weights, and the margin that divides inside from outside."""
    weights = np.where(is_full, max_weight, 0.0)
    errors = (1 - agreements) / 2  # sparser than the agreements
    free = int(is_free.sum())
    solved = linprog(
        c=np.append(np.zeros(free), -1),
        A_ub=np.column_stack([-errors[:, is_free], np.ones(len(errors))]),
        b_ub=errors @ weights,
        A_eq=[np.append(np.ones(free), 0)],
        b_eq=[1 - weights.sum()],
        bounds=[(0, max_weight)] * free + [(None, None)],
        method="highs-ds",
        options={"presolve": False},
    )
    if not solved.success:
        raise BoostingError(f"the margin's linear programme was not solved: {solved.message}")
    weights[is_free] = solved.x[:-1]
    best = SoftMargin(1 + 2 * solved.fun, -solved.ineqlin.marginals, weights)
    return best, 1 + 2 * solved.eqlin.marginals[0]


def voted(stumps: list[Stump], votes: Vector) -> list[Stump]:
    return [stump.scaled(vote) for stump, vote in zip(stumps, votes, strict=True) if vote > 0]
