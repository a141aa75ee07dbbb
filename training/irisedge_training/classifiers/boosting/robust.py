"""RobustBoost: Freund, "A more robust boosting algorithm" (2009).

A clock runs from 0 to 1. Each row has a potential, a smoothed step in its margin that sharpens with time
into "the margin is under the goal". Every round keeps the mean potential at the error goal, and spends the
new stump's edge on moving the clock. A row's weight is the slope of its potential, so a row that is far on
the wrong side has none: the booster gives up on it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from math import e, exp, inf, sqrt

import numpy as np
from scipy.optimize import brentq
from scipy.special import erfc, erfcinv

from .base import StumpBooster
from .stumps import Stump, StumpSearch, Vector

MIN_EDGE = 1e-6  # below this, the time that a stump buys is lost in rounding


@dataclass(frozen=True)
class Potential:
    error_goal: float  # the paper's epsilon
    margin_goal: float  # theta
    final_width: float  # sigma_f

    def width(self, time: float) -> float:
        return sqrt((self.final_width**2 + 1) * exp(2 * (1 - time)) - 1)

    @cached_property
    def drift(self) -> float:
        """The paper's rho: the value that starts every row's potential at the error goal."""
        return float(e * self.margin_goal + self.width(0) * erfcinv(2 * self.error_goal)) / (2 * (e - 1))

    def centre(self, time: float) -> float:
        return (self.margin_goal - 2 * self.drift) * exp(1 - time) + 2 * self.drift

    def mean(self, margins: Vector, time: float) -> float:
        return float(erfc((margins - self.centre(time)) / self.width(time)).mean() / 2)

    def weights(self, margins: Vector, time: float) -> Vector:
        exponents = ((margins - self.centre(time)) / self.width(time)) ** 2
        weights: Vector = np.exp(exponents.min() - exponents)
        return weights / float(weights.sum())

    def step(self, margins: Vector, time: float, agreement: Vector) -> tuple[float, float]:
        """The vote of a new stump and the time after it, from the paper's two equations.

        Afterwards the stump has no edge, and the mean potential is the error goal. When time runs out
        first, only the second equation is left.
        """

        def moved(vote: float, later: float) -> Vector:
            return margins * exp(time - later) + vote * agreement

        def slack(vote: float, later: float) -> float:
            return self.error_goal - self.mean(moved(vote, later), later)

        def edge(vote: float, later: float) -> float:
            return float(agreement @ self.weights(moved(vote, later), later))

        def edgeless_vote(later: float) -> float:
            # At the limit, this stump alone would carry every row far across the step.
            limit = np.abs(margins).max() + abs(self.centre(later)) + 6 * self.width(later)
            return _first_zero(lambda vote: edge(vote, later), 0, limit)

        later = _first_zero(lambda later: slack(edgeless_vote(later), later), time, 1.0)
        vote = edgeless_vote(later)
        if later == 1:
            vote = _first_zero(lambda vote: -slack(vote, 1), 0, vote)
        return vote, later


def _first_zero(function: Callable[[float], float], start: float, limit: float) -> float:
    """Where the function stops being positive, or else `limit`. Probes outwards, as there may be several."""
    function = cache(function)  # brentq starts by evaluating both ends again
    if function(start) <= 0:
        return start
    low = start
    for high in (*(start + (limit - start) / 2**halvings for halvings in range(7, 0, -1)), limit):
        if function(high) <= 0:
            return float(brentq(function, low, high, xtol=1e-10))
        low = high
    return limit


class RobustBoost(StumpBooster):
    """Aims for a margin of `margin_goal` on all but `error_goal` of the rows, and gives up on those.

    Set `error_goal` a little above the share of wrong labels. `final_width` is how sharp the potential
    ends. Boosting stops early when `time_` reaches 1, which means that the goal was met.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        error_goal: float = 0.1,
        margin_goal: float = 0.0,
        final_width: float = 0.1,
    ) -> None:
        self.n_estimators = n_estimators
        self.error_goal = error_goal
        self.margin_goal = margin_goal
        self.final_width = final_width

    def _boost(self, search: StumpSearch, labels: Vector) -> list[Stump]:
        self._require("error_goal", "between 0 and 0.5", lambda goal: 0 < goal < 0.5)
        self._require("margin_goal", "0 or more", lambda goal: 0 <= goal < inf)
        self._require("final_width", "above 0", lambda width: 0 < width < inf)
        potential = Potential(self.error_goal, self.margin_goal, self.final_width)
        stumps: list[Stump] = []
        margins, time = np.zeros(len(labels)), 0.0
        while time < 1 and len(stumps) < self.n_estimators:
            weights = potential.weights(margins, time)
            stump = search.largest_edge(labels, weights)
            agreement = labels * stump(search.X)
            if weights @ agreement < MIN_EDGE:
                break
            vote, later = potential.step(margins, time, agreement)
            decay = exp(time - later)
            stumps = [*(earlier.scaled(decay) for earlier in stumps), stump.scaled(vote)]
            margins, time = margins * decay + vote * agreement, later
        self.time_ = time
        return stumps or [stump.scaled(0)]
