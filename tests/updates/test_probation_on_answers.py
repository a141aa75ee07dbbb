"""The model before scores the same visits, and a new one that answers far fewer is rolled back."""

import random
from types import SimpleNamespace

import pytest

from irisedge.core.terms import Reason
from irisedge.model.prediction import Prediction
from irisedge.updates.messages import Release, digest
from irisedge.updates.probation import ANSWERS_TO_PASS, Probation
from irisedge.updates.record import InstalledModel
from irisedge.updates.status import SHORTFALL_TO_FAIL
from irisedge.updates.store import Store
from irisedge.visits.scorer import VisitResult
from support.fleet import GROUP
from support.rigged import REFUSES_ALL, rigged

pytestmark = pytest.mark.usefixtures("quick_trials")

MUTE = rigged("mute", **REFUSES_ALL)
CANDIDATE, BASELINE = SimpleNamespace(id="a" * 64), SimpleNamespace(id="b" * 64)


def names(kiosk):
    return [model.card.name for model in kiosk.updater.models]


def test_model_that_answers_nobody_is_rolled_back_even_across_a_restart(kiosk, sender):
    sender.send(MUTE)
    kiosk.wait(state="active", name="mute")
    assert kiosk.visit(SHORTFALL_TO_FAIL - 1).sex == "undetermined"
    kiosk.wait_for(lambda got: got.comparison.visits == SHORTFALL_TO_FAIL - 1)
    kiosk.restart()
    assert names(kiosk) == ["mute", "old"]
    kiosk.visit()
    assert kiosk.wait(state="rolled_back", name="old").fault.reason == "fewer_answers"
    assert (names(kiosk), kiosk.visit().sex) == (["old"], "female")


def test_model_that_passes_is_scored_alone(kiosk, sender):
    sender.send(rigged("new"))
    kiosk.wait(state="active", name="new", probation=True)
    kiosk.visit(ANSWERS_TO_PASS)
    kiosk.wait_for(lambda got: not got.probation and got.comparison.agreed == ANSWERS_TO_PASS)
    kiosk.wait_for(lambda _: names(kiosk) == ["new"])


def test_counts_only_kiosk_shows_no_totals_but_still_rolls_back(kiosk, sender):
    kiosk.restart(counts_only=True)
    sender.send(MUTE)
    kiosk.wait(state="active", name="mute")
    kiosk.visit(SHORTFALL_TO_FAIL)
    kiosk.wait(state="rolled_back", name="old")
    assert {got.comparison.visits for got in kiosk.reports if got and got.comparison} == {0}


def test_one_bad_push_does_not_excuse_the_next(kiosk, sender):
    for name in ("mute", "muter"):
        sender.send(rigged(name, **REFUSES_ALL))
        kiosk.wait(state="active", name=name)
    for name in ("mute", "old"):
        kiosk.visit(SHORTFALL_TO_FAIL)
        kiosk.wait(state="rolled_back", name=name)


def test_operator_can_allow_fewer_answers(kiosk, sender):
    sender.upload(MUTE)
    release = Release.of(MUTE, 1).model_copy(update={"allow_fewer_answers": True})
    sender.retain(GROUP, sender.signed(release))
    kiosk.wait(state="active", name="mute")
    kiosk.visit(2 * SHORTFALL_TO_FAIL)
    assert kiosk.wait_for(lambda got: got.comparison.visits == 2 * SHORTFALL_TO_FAIL).active == digest(MUTE)


def begin(folder):
    return Probation(Store(folder), InstalledModel(id=CANDIDATE.id, push=1), BASELINE, counts_only=False)


def result(model, answers, reason=Reason.BLURRED):
    prediction = Prediction("male", 0.1, None) if answers else Prediction("undetermined", None, reason)
    return VisitResult(model, prediction, 1, 0.001)


@pytest.mark.parametrize(
    ("share", "least", "most"), [(0.1, 200, 200), (0.25, 195, 200), (0.75, 0, 1), (1, 0, 0)]
)
def test_how_often_a_model_is_rolled_back_by_the_share_that_it_answers(tmp_path, share, least, most):
    chance, rolled_back = random.Random(0), 0
    for _ in range(200):
        probation = begin(tmp_path)
        while not (probation.fault or probation.passed):
            is_good_view = chance.random() < 0.7
            answers = is_good_view and chance.random() < share
            probation.count_visit([result(CANDIDATE, answers), result(BASELINE, is_good_view)])
            probation.release_totals()
        rolled_back += bool(probation.fault)
    assert least <= rolled_back <= most


@pytest.mark.parametrize("reason", [Reason.BLURRED, Reason.MODEL_ERROR])
def test_visits_that_both_models_fail_on_count_against_neither(tmp_path, reason):
    probation = begin(tmp_path)
    for _ in range(100):
        probation.count_visit([result(CANDIDATE, False, reason), result(BASELINE, False, reason)])
    assert (probation.fault, probation.passed) == (None, False)
