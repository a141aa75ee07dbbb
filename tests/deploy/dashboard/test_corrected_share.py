import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irisedge.model.card import AnswerRates, SexRates
from irisedge_deploy.dashboard.share import corrected_share, estimate_share
from irisedge_deploy.dashboard.totals import Totals

TRIALS = 400


def rates(women, men, people=100, own_sensor=True):
    female, male = (SexRates(right=right, wrong=wrong, people=people) for right, wrong in (women, men))
    return AnswerRates(female=female, male=male, own_sensor=own_sensor)


@pytest.mark.parametrize(
    ("women", "men", "people", "share", "visits", "max_width"),
    [
        ((0.8, 0.1), (0.6, 0.25), 50, 0.3, 200, 0.5),
        ((0.8, 0.1), (0.6, 0.25), 20, 0.5, 100_000, 0.7),  # only the rates are uncertain
        ((0.95, 0.05), (0.7, 0.3), 10_000, 0.7, 100, 0.35),  # only the counts are
        ((0.5, 0.02), (0.7, 0.01), 150, 0.1, 5000, 0.1),  # abstains more on one sex
        ((0.9, 0.05), (0.9, 0.05), 40, 0.02, 10_000, 0.1),
    ],
)
def test_the_interval_covers_the_true_share(women, men, people, share, visits, max_width):
    """Each trial measures the rates on new people, and counts new visitors, of whom a fifth show no eye."""
    rng = np.random.default_rng(0)

    def answers(count, true_rates):
        return rng.multinomial(count, [*true_rates, max(0, 1 - sum(true_rates))]).tolist()

    covered, widths = 0, []
    for _ in range(TRIALS):
        measured = rates(*(np.divide(answers(people, sex)[:2], people) for sex in (women, men)), people)
        count = rng.binomial(visits, share)
        of_women, of_men = (
            answers(count, np.multiply(women, 0.8)),
            answers(visits - count, np.multiply(men, 0.8)),
        )
        totals = Totals(of_women[0] + of_men[1], of_women[1] + of_men[0], of_women[2] + of_men[2])
        if estimate := estimate_share(totals, measured):
            covered += estimate.low <= share <= estimate.high
            widths.append(estimate.high - estimate.low)
    print(f"covered in {covered / TRIALS:.1%}")
    assert covered / TRIALS >= 0.91  # 95%, less the sampling error of 400 trials
    assert np.median(widths) < max_width


def test_it_undoes_the_models_bias():
    """Of 300 women and 700 men, this model calls 380 female and 435 male."""
    assert estimate_share(Totals(380, 435, 185), rates((0.8, 0.05), (0.6, 0.2))).share == pytest.approx(0.3)


def test_each_model_is_corrected_by_its_own_rates_and_what_is_left_out_is_counted():
    fair = rates((0.9, 0.1), (0.9, 0.1), 1000)
    corrected = corrected_share(
        [
            (Totals(380, 435, 185), rates((0.8, 0.05), (0.6, 0.2), own_sensor=False)),
            (Totals(2220, 780, 0), fair),
            (Totals(5, 5, 1), None),
            (Totals(0, 900, 0), fair),  # even men alone would be called female one time in ten
            (Totals(10, 10, 0), rates((0.4, 0.6), (0.5, 0.5))),
        ]
    )
    assert corrected.estimate.share == pytest.approx((300 + 2400) / 4000)
    assert corrected[1:] == (4000, 11, 920, True)


SHARES = st.tuples(st.floats(0, 1), st.floats(0, 1))


@pytest.mark.filterwarnings("error")
@given(st.tuples(*[st.integers(0, 10**9)] * 3), SHARES, SHARES, st.integers())
def test_whatever_a_kiosk_reports_gives_an_ordered_interval_or_none(counts, women, men, people):
    estimate = corrected_share([(Totals(*counts), rates(women, men, people))]).estimate
    assert estimate is None or 0 <= estimate.low <= estimate.share <= estimate.high <= 1
