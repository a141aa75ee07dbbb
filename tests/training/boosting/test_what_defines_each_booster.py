"""Each algorithm against its paper's defining property, worked out here independently."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import linprog, minimize
from scipy.special import expit, xlogy
from scipy.stats import norm

from irisedge_training.classifiers.boosting import (
    GentleBoost,
    LogitBoost,
    LPBoost,
    RobustBoost,
    TotalBoost,
    total,
)
from irisedge_training.classifiers.boosting.margin import best_soft_margin
from irisedge_training.classifiers.boosting.robust import Potential


def sample(rows, noise, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 6, (rows, 4)).astype(np.float32)
    return X, np.where(X.sum(axis=1) + noise * rng.standard_normal(rows) > 10.5, 1, -1)


def leaves(fitted, X):
    """Each leaf's value and rows, with the scores before its round."""
    scores = np.zeros(len(X))
    for stump in fitted.stumps_:
        below = X[:, stump.feature] <= stump.threshold
        yield stump.below, below, scores
        yield stump.above, ~below, scores
        scores = scores + stump(X)


def every_agreement(X, y):
    votes = np.array([np.where(column <= value, y, -y) for column in X.T for value in np.unique(column)])
    return np.vstack([votes, -votes])


def primal_optimum(agreements, nu):
    """Maximise rho - sum(slack) / (nu * rows), with each margin at least rho - slack."""
    stumps, rows = agreements.shape
    return -linprog(
        c=np.r_[np.zeros(stumps), np.full(rows, 1 / (nu * rows)), -1],
        A_ub=np.c_[-agreements.T, -np.eye(rows), np.ones(rows)],
        b_ub=np.zeros(rows),
        A_eq=[np.r_[np.ones(stumps), np.zeros(rows + 1)]],
        b_eq=[1],
        bounds=[(0, None)] * (stumps + rows) + [(None, None)],
    ).fun


def test_logitboost_takes_newton_steps_on_the_logistic_loss():
    X, y = sample(200, noise=8)  # noisy enough that no response is clipped in these rounds
    for value, rows, scores in leaves(LogitBoost(3, learning_rate=0.5).fit(X, y), X):
        p = expit(scores[rows])
        assert value == pytest.approx(0.5 * ((y[rows] > 0) - p).sum() / (p * (1 - p)).sum())


def test_logitboost_converges_on_the_log_odds():
    X = np.repeat([0, 1, 2], 10)[:, None]
    y = np.concatenate([np.arange(10) < positives for positives in (3, 7, 4)])
    assert expit(LogitBoost().fit(X, y).decision_function([[0], [1], [2]])) == pytest.approx([0.3, 0.7, 0.4])


def test_gentleboost_takes_bounded_newton_steps_on_the_exponential_loss():
    X, y = sample(200, noise=0)  # has pure leaves, where Real AdaBoost's step would be infinite
    for value, rows, scores in leaves(GentleBoost(40).fit(X, y), X):
        assert value == pytest.approx(np.average(y[rows], weights=np.exp(-y * scores)[rows]))
        assert abs(value) <= 1


def test_robustboost_potential_solves_the_papers_diffusion():
    """Margins follow dm = (2 rho - m) dt + dW, and the potential is the chance of ending under the goal."""
    potential = Potential(error_goal=0.2, margin_goal=0.3, final_width=0.1)
    assert potential.mean(np.zeros(1), 0) == pytest.approx(0.2)
    for margin, time in [(-1, 0.1), (0.2, 0.5), (0.4, 0.95), (0.35, 1)]:
        decay = np.exp(time - 1)
        end = margin * decay + 2 * potential.drift * (1 - decay)
        chance = norm.cdf(0.3, loc=end, scale=np.sqrt((1 - decay**2 + 0.1**2) / 2))
        assert potential.mean(np.array([margin]), time) == pytest.approx(chance)


def test_robustboost_steps_keep_the_potential_and_use_up_the_edge():
    X, y = sample(200, noise=2)
    potential = Potential(error_goal=0.1, margin_goal=0.2, final_width=0.1)
    times = [0]
    for rounds in (1, 2, 5, 12):
        fitted = RobustBoost(rounds, error_goal=0.1, margin_goal=0.2).fit(X, y)
        margins, last = y * fitted.decision_function(X), y * np.sign(fitted.stumps_[-1](X))
        assert potential.mean(margins, fitted.time_) == pytest.approx(0.1)
        slopes = norm.pdf(margins, potential.centre(fitted.time_), potential.width(fitted.time_) / np.sqrt(2))
        assert np.average(last, weights=slopes) == pytest.approx(0, abs=1e-7)
        times.append(fitted.time_)
    assert all(earlier < later < 1 for earlier, later in pairwise(times))


def test_robustboost_gives_up_on_mislabelled_rows_that_gentleboost_learns():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 20))
    truth = np.where((X[:, :3] > 0).sum(axis=1) >= 2, 1, -1)
    is_flipped = np.arange(200) < 20
    y = np.where(is_flipped, -truth, truth)

    robust = RobustBoost(error_goal=0.14).fit(X, y)
    assert robust.time_ == 1
    assert robust.score(X, y) >= 0.86
    assert robust.score(X[is_flipped], truth[is_flipped]) >= 0.85
    assert GentleBoost().fit(X, y).score(X[is_flipped], truth[is_flipped]) <= 0.15


@pytest.mark.parametrize("nu", [0.3, 0.6, 1])
def test_lpboost_reaches_the_best_soft_margin_over_all_stumps(nu):
    X, y = sample(60, noise=1)
    fitted = LPBoost(nu=nu).fit(X, y)
    optimum = primal_optimum(every_agreement(X, y), nu)
    assert fitted.nu_ == nu
    assert fitted.soft_margin_ == pytest.approx(optimum, abs=1e-6)
    assert np.sort(y * fitted.decision_function(X))[: round(nu * 60)].mean() == pytest.approx(
        optimum, abs=1e-6
    )


@pytest.mark.parametrize("nu", [1 / 900, 0.1, 0.5, 0.9, 1])
def test_the_programme_is_exact_on_many_rows_from_a_bad_guess(nu):
    rng = np.random.default_rng(0)
    agreements = np.where(rng.random((10, 900)) < 0.7, 1.0, -1.0)
    best = best_soft_margin(agreements, nu, guess=rng.standard_normal(10))
    assert best.value == pytest.approx(primal_optimum(agreements, nu), abs=1e-6)
    assert np.sort(best.votes @ agreements)[: round(nu * 900)].mean() == pytest.approx(best.value, abs=1e-6)
    assert (agreements @ best.weights).max() == pytest.approx(best.value, abs=1e-6)


@pytest.mark.parametrize("booster", [LPBoost(nu=0.1), TotalBoost()], ids=repr)
def test_votes_do_not_cancel_out_when_the_classes_overlap(booster):
    X, y = sample(200, noise=3)
    assert primal_optimum(every_agreement(X, y), 0.1) == pytest.approx(0, abs=1e-9)
    assert booster.fit(X, y).score(*sample(500, noise=0, seed=1)) > 0.8


def test_totalboost_holds_every_past_edge_under_the_bound(monkeypatch):
    X, y = sample(80, noise=0)
    rounds, project = [], total.project

    def recorded(agreements, bound, start):
        rounds.append((agreements, project(agreements, bound, start)))
        return rounds[-1][1]

    monkeypatch.setattr(total, "project", recorded)
    TotalBoost(precision=0.02).fit(X, y)

    assert len(rounds) > 10
    weights, smallest_edge = np.full(80, 1 / 80), 1
    for agreements, projection in rounds[:-1]:
        smallest_edge = min(smallest_edge, (every_agreement(X, y) @ weights).max())
        weights = projection.weights
        assert (agreements @ weights).max() == pytest.approx(smallest_edge - 0.02, abs=1e-5)


def test_totalboost_projects_onto_the_weights_of_greatest_entropy():
    agreements = np.where(np.random.default_rng(0).random((5, 20)) < 0.7, 1.0, -1.0)[[0, 1, 2, 3, 4, 0]]
    direct = minimize(
        lambda weights: xlogy(weights, weights).sum(),
        np.full(20, 1 / 20),
        bounds=[(1e-9, 1)] * 20,
        constraints=[
            {"type": "eq", "fun": lambda weights: weights.sum() - 1},
            {"type": "ineq", "fun": lambda weights: 0.25 - agreements @ weights},
        ],
        tol=1e-12,
    )
    assert total.project(agreements, 0.25, np.zeros(6)).weights == pytest.approx(direct.x, abs=1e-5)
    assert total.project(agreements, primal_optimum(agreements, 1 / 20) - 0.01, np.zeros(6)) is None


@pytest.mark.parametrize("precision", [0.02, 0.002])
def test_totalboost_stops_within_its_precision_of_the_largest_margin(precision):
    X, y = sample(80, noise=0)
    fitted = TotalBoost(1000, precision).fit(X, y)
    largest = primal_optimum(every_agreement(X, y), nu=1 / 80)
    assert largest > precision
    assert (y * fitted.decision_function(X)).min() == pytest.approx(fitted.margin_)
    assert largest - precision <= fitted.margin_ <= largest + 1e-9
