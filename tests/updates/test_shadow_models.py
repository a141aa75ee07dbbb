import pytest

from irisedge.updates.messages import digest
from irisedge.updates.probation import ERRORS_TO_FAIL
from irisedge.updates.status import SHORTFALL_TO_FAIL
from support.fleet import GROUP, TOPICS
from support.processes import wait_for
from support.rigged import REFUSES_ALL, rigged

pytestmark = pytest.mark.usefixtures("quick_trials")

MEN = rigged("men", "sees_men")


def totals_at(kiosk, visits):
    return kiosk.wait_for(
        lambda got: got.shadow.comparison and got.shadow.comparison.visits == visits
    ).shadow.comparison


def test_shadow_is_counted_across_restarts_and_never_answers(kiosk, sender):
    sender.send_shadow(MEN)
    kiosk.wait_shadow("men")
    assert kiosk.visit(3).sex == "female"
    kiosk.restart()
    kiosk.visit(2)
    totals = totals_at(kiosk, 5)
    assert (totals.candidate_answered, totals.baseline_answered, totals.both_answered) == (5, 5, 5)
    assert totals.agreed == 0 < min(totals.candidate_ms, totals.baseline_ms)
    sender.send(None)
    kiosk.wait(shadow=None, name="old")
    wait_for(lambda: not list(kiosk.models.glob("*.onnx")))


def test_shadow_alone_answers_nobody(kiosk, sender):
    kiosk.restart(model=None)
    sender.send_shadow(MEN)
    kiosk.wait_shadow(None, "waiting_for_model")
    assert kiosk.updater.models == ()


def test_shadow_may_answer_few_but_may_not_raise(kiosk, sender):
    sender.send_shadow(rigged("mute", **REFUSES_ALL))
    kiosk.wait_shadow("mute")
    kiosk.visit(2 * SHORTFALL_TO_FAIL)
    assert totals_at(kiosk, 2 * SHORTFALL_TO_FAIL).candidate_answered == 0
    sender.send_shadow(rigged("raises", "raises_on_eyes"))
    kiosk.wait_shadow("raises")
    assert kiosk.visit(ERRORS_TO_FAIL).sex == "female"
    assert kiosk.wait_shadow(None, "rolled_back").fault.reason == "visit_errors"
    kiosk.wait(state="active", name="old", fault=None)


def test_new_model_and_shadow_in_one_deployment(kiosk, sender):
    sender.send_shadow(MEN, model=rigged("new"))
    kiosk.wait_shadow("men")
    kiosk.visit()
    assert [model.card.name for model in kiosk.updater.models] == ["new", "old", "men"]
    assert totals_at(kiosk, 1).baseline == digest(rigged("new"))


def test_kiosk_that_was_off_takes_a_promoted_shadow_from_its_disk(kiosk, sender):
    sender.send_shadow(MEN)
    kiosk.wait_shadow("men")
    kiosk.stop()
    sender.remove(MEN)
    sender.retain(GROUP, sender.signed(MEN))
    kiosk.start()
    kiosk.wait(state="active", name="men", probation=True, shadow=None)


def test_pinned_kiosk_runs_no_shadow_of_its_group(kiosk, sender):
    sender.send(rigged("pinned"), TOPICS.device("lobby"))
    sender.send_shadow(MEN)
    kiosk.wait(state="active", name="pinned", group_sequence=2, shadow=None)


def test_in_counts_only_mode_totals_cover_whole_counts_messages(kiosk, sender):
    kiosk.restart(counts_only=True)
    sender.send_shadow(MEN)
    kiosk.wait_shadow("men")
    for visits in (1, 10, 12):  # the first ends a `counts` message that began before the shadow
        kiosk.visit(visits)
        kiosk.updater.release_totals()
        totals_at(kiosk, {1: 0, 10: 10, 12: 22}[visits])
    kiosk.visit(3)
    kiosk.restart()
    totals_at(kiosk, 22)
    shown = {
        got.shadow.comparison.visits for got in kiosk.reports if got and got.shadow and got.shadow.comparison
    }
    assert shown == {0, 10, 22}
