import numpy as np
import pytest

from irisedge_training.classifiers.boosting.stumps import BLOCK_FEATURES, MAX_BINS, StumpSearch

FEATURES = {
    "codes": lambda rng, shape: rng.integers(0, 5, shape),
    "continuous": lambda rng, shape: rng.standard_normal(shape),
    "mostly_zero": lambda rng, shape: rng.random(shape) * (rng.random(shape) < 0.2),
    "neighbouring_floats": lambda rng, shape: 1 + rng.integers(0, 4, shape) * 2.0**-23,
    "extreme": lambda rng, shape: rng.choice([-3.4e38, -1e-45, 0, 1e-45, 3e38, 3.4e38], shape),
    "constant": lambda rng, shape: np.ones(shape),
}


def every_split(X):
    return [column <= value for column in X.T for value in np.unique(column)]


@pytest.mark.parametrize("kind", FEATURES)
def test_search_matches_brute_force(kind):
    rng = np.random.default_rng(0)
    for _ in range(25):
        rows = rng.integers(2, 30)
        X = FEATURES[kind](rng, (rows, rng.integers(1, 6))).astype(np.float32)
        labels, targets = rng.choice([-1.0, 1.0], rows), rng.standard_normal(rows)
        weights = rng.random(rows) ** 8 * (rng.random(rows) < 0.8)
        weights[0] += 0.01
        search = StumpSearch(X)

        edges = [abs((weights * labels) @ np.where(below, 1, -1)) for below in every_split(X)]
        assert (weights * labels) @ search.largest_edge(labels, weights)(X) == pytest.approx(max(edges))

        errors = [
            sum(
                weights[side].sum() * np.cov(targets[side], aweights=weights[side], ddof=0)
                for side in (below, ~below)
                if weights[side].any()
            )
            for below in every_split(X)
        ]
        error = weights @ (targets - search.least_squares(targets, weights)(X)) ** 2
        assert error == pytest.approx(min(errors), abs=1e-10)


@pytest.mark.parametrize("feature", [0, BLOCK_FEATURES - 1, BLOCK_FEATURES, 2 * BLOCK_FEATURES + 2])
def test_the_telling_feature_is_found_in_any_block(feature):
    X = np.random.default_rng(0).integers(0, 64, (60, 2 * BLOCK_FEATURES + 3)).astype(np.float32)
    labels, weights = np.where(X[:, feature] > 30, 1.0, -1.0), np.ones(60)
    search = StumpSearch(X)
    assert search.largest_edge(labels, weights).feature == feature
    assert search.least_squares(labels, weights).feature == feature


@pytest.mark.parametrize(("distinct", "allowed"), [(MAX_BINS, 0), (3000, 3000 / MAX_BINS)])
def test_a_split_is_exact_or_within_one_quantile(distinct, allowed):
    values = np.random.default_rng(0).permutation(3000) % distinct
    X = values[:, None].astype(np.float32) ** 3
    search = StumpSearch(X)
    for cut in range(0, distinct, distinct // 40):
        labels = np.where(values > cut, 1.0, -1.0)
        assert (search.largest_edge(labels, np.ones(3000))(X) != labels).sum() <= allowed
