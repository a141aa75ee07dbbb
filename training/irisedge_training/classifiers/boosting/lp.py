"""LPBoost: Demiriz, Bennett & Shawe-Taylor, "Linear programming boosting via column generation" (2002)."""

import numpy as np

from .base import StumpBooster
from .margin import TOLERANCE, SoftMargin, best_soft_margin, voted
from .stumps import Stump, StumpSearch, Vector


class LPBoost(StumpBooster):
    """Maximises the soft margin, solving again for all votes after each new stump.

    At most a share `nu` of the rows end inside the margin. Boosting stops early once no stump can raise
    `soft_margin_`, which is then the optimum over all stumps. Scores lie between -1 and 1.

    When the classes overlap by more than `nu` allows, the best votes cancel out and every score is 0. The
    share then moves halfway to 1 until there is a margin, and `nu_` is the one that was used.
    """

    def __init__(self, n_estimators: int = 100, nu: float = 0.5) -> None:
        self.n_estimators = n_estimators
        self.nu = nu

    def _boost(self, search: StumpSearch, labels: Vector) -> list[Stump]:
        self._require("nu", "above 0 and at most 1", lambda nu: 0 < nu <= 1)
        nu = self.nu
        stumps: list[Stump] = []
        agreements = np.empty((0, len(labels)))
        best = SoftMargin(-np.inf, np.empty(0), np.full(len(labels), 1 / len(labels)))
        while True:
            stump = search.largest_edge(labels, best.weights)
            agreement = labels * stump(search.X)
            if len(stumps) < self.n_estimators and best.weights @ agreement > best.value + TOLERANCE:
                stumps.append(stump)
                agreements = np.vstack([agreements, agreement])
                best = best_soft_margin(agreements, nu, guess=np.append(best.votes, 0))
            elif best.value <= TOLERANCE and (1 - nu) * len(labels) >= 1:
                nu = (1 + nu) / 2
                best = best_soft_margin(agreements, nu, guess=best.votes)
            else:
                self.nu_, self.soft_margin_ = nu, best.value
                return voted(stumps, best.votes)
