"""The share of women among visitors, corrected for how often the model is right and wrong about each sex.

This is the Rogan-Gladen estimate, for a classifier that may abstain. It uses only the ratio of the two
answers, so it assumes that any refusals beyond the measured rates fall on both sexes alike.
"""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from irisedge.model.card import AnswerRates
from irisedge_deploy.dashboard.totals import Totals

DRAWS = 4000
TAIL = 0.025  # at each end of the 95% interval
JEFFREYS = 0.5
MAX_PEOPLE = 10**9  # the number comes from a kiosk


class ShareEstimate(NamedTuple):
    """With its 95% interval."""

    share: float
    low: float
    high: float


class CorrectedShare(NamedTuple):
    """The estimate over all models, and what a reader must know about it."""

    estimate: ShareEstimate | None
    visits: int  # that it rests on
    without_rates: int  # visits left out: their model states no rates
    misfitting: int  # visits left out: no share of women would give such answers at the stated rates
    other_sensor: bool


def corrected_share(parts: Iterable[tuple[Totals, AnswerRates | None]]) -> CorrectedShare:
    """Each model's estimate and bounds are weighted by its visits.

    Averaging the bounds takes the models' errors to go together, since they often share their test people.
    """
    estimates, weights = [], []
    without_rates = misfitting = 0
    other_sensor = False
    for totals, rates in parts:
        if rates is None:
            without_rates += totals.visits
        elif totals.female + totals.male:
            if estimate := estimate_share(totals, rates):
                estimates.append(estimate)
                weights.append(totals.visits)
                other_sensor |= not rates.own_sensor
            else:
                misfitting += totals.visits
    mean = ShareEstimate(*np.average(estimates, axis=0, weights=weights).tolist()) if estimates else None
    return CorrectedShare(mean, sum(weights), without_rates, misfitting, other_sensor)


def estimate_share(totals: Totals, rates: AnswerRates) -> ShareEstimate | None:
    """For one model, or None if the counts contradict its rates.

    The interval is that of draws from the Jeffreys posteriors of the counts and of both sexes' rates.
    """
    called_female = np.random.default_rng(0).beta(totals.female + JEFFREYS, totals.male + JEFFREYS, DRAWS)
    draws = _solve(called_female, *_draw_rates(rates))
    # A draw in which the model is no better than chance says nothing, so it widens both ends.
    low = float(np.quantile(np.where(np.isnan(draws), 0, draws), TAIL, method="lower"))
    high = float(np.quantile(np.where(np.isnan(draws), 1, draws), 1 - TAIL, method="higher"))
    measured = [(sex.right, sex.wrong) for sex in (rates.female, rates.male)]
    share = float(_solve(totals.female / (totals.female + totals.male), *measured))
    if high == 0 or low == 1 or np.isnan(share):
        return None
    return ShareEstimate(share, min(low, share), max(high, share))


def _solve(called_female: ArrayLike, of_women: ArrayLike, of_men: ArrayLike) -> NDArray[np.float64]:
    """Inverts the table of (right, wrong) rates. NaN where the answers do not depend on the sex."""
    (women_right, women_wrong), (men_right, men_wrong) = np.asarray(of_women), np.asarray(of_men)
    female, male = np.asarray(called_female), 1 - np.asarray(called_female)
    women = np.maximum(female * men_right - male * men_wrong, 0)
    men = np.maximum(male * women_right - female * women_wrong, 0)
    is_informative = women_right * men_right > women_wrong * men_wrong
    return np.asarray(women / np.where(is_informative, women + men, np.nan))


@functools.lru_cache(maxsize=64)
def _draw_rates(rates: AnswerRates) -> tuple[NDArray[np.float64], ...]:
    rng = np.random.default_rng(1)
    draws = []
    for sex in (rates.female, rates.male):
        shares = np.array([sex.right, sex.wrong, max(0, 1 - sex.right - sex.wrong)])
        draws.append(rng.dirichlet(min(max(sex.people, 0), MAX_PEOPLE) * shares + JEFFREYS, DRAWS).T[:2])
    return tuple(draws)
