"""Pushes with visitors, shadow models, and kiosks that only seem to be online."""

import json

from irisedge.model.card import Estimate
from irisedge.updates.messages import digest, rank
from irisedge.updates.status import SHORTFALL_TO_FAIL, ModelStatus
from support.fleet import TOPICS
from support.processes import wait_for
from support.rigged import CARD, REFUSES_ALL, rigged

NEW, MUTE, MEN = rigged("new"), rigged("mute", **REFUSES_ALL), rigged("men", "sees_men")


def push_with_soak(fleet, model, *arguments):
    pushing = fleet.in_background(fleet.signed, "push", fleet.file(model), *arguments)
    fleet.kiosks[0].wait(state="active", active=digest(model))
    return pushing


def test_the_last_wave_is_soaked_and_halts_when_its_kiosk_rolls_back(fleet):
    [kiosk] = fleet.add()
    pushing = push_with_soak(fleet, MUTE, "--soak", 60)
    kiosk.visit(SHORTFALL_TO_FAIL)
    assert pushing.result().startswith("halted in wave 1")
    kiosk.wait(state="active", name="old", wanted=None)


def test_canaries_together_halt_a_push_before_either_would_alone(fleet):
    kiosks = fleet.add(3)
    pushing = push_with_soak(fleet, MUTE, "--soak", 60, "--canary", "k0", "--canary", "k1")
    for kiosk in kiosks[:2]:
        kiosk.wait(state="active", name="mute")
        kiosk.visit(SHORTFALL_TO_FAIL // 2)
    assert pushing.result().endswith("the model answered 0 of 8 visits, and the one before it 8")
    assert fleet.serving == ["old"] * 3


def test_soak_goes_on_while_the_model_is_behind(fleet, capsys):
    [kiosk, _] = fleet.add(2)
    fleet.push(rigged("first"))
    kiosk.in_visit = True
    pushing = fleet.in_background(fleet.signed, "push", fleet.file(MUTE), "--soak", 3, "--canary", "k0")
    kiosk.wait(state="ready")
    kiosk.updater.between_visits()
    kiosk.visit(2)
    kiosk.in_visit = False
    wait_for(lambda: "watching for up to" in capsys.readouterr().err)
    kiosk.visit(SHORTFALL_TO_FAIL - 2)
    assert pushing.result().startswith("halted in wave 1")


def test_push_with_no_visitor_says_so_and_kiosks_publish_the_answer_rates(fleet, capsys):
    [kiosk] = fleet.add()
    assert fleet.push(NEW) is None
    assert "has yet to meet a visitor" in capsys.readouterr().out
    kiosk.wait(name="new", answer_rates=kiosk.updater.models[0].card.answer_rates)


def test_model_that_is_no_better_than_chance_is_pushed_only_when_asked_to(fleet):
    [kiosk] = fleet.add()
    guessing = {"balanced_accuracy": Estimate(value=0.5, low=0.4, high=0.6)}
    model = rigged("guess", validation=CARD.validation.model_copy(update=guessing))
    assert "no better than chance" in fleet.push(model)
    kiosk.wait(group_sequence=0)
    assert fleet.push(model, "--allow-chance") is None


def test_shadow_is_compared_and_promoted_with_no_second_download(fleet, broker, subscriber, capsys):
    kiosks = fleet.add(2)
    assert "has no shadow model" in fleet.signed("promote")
    assert fleet.push(MEN, "--shadow") is None
    assert [kiosk.visit(count).sex for kiosk, count in zip(kiosks, (2, 3), strict=True)] == ["female"] * 2
    for device, visits in (("k0", 2), ("k1", 3)):
        wait_for(
            lambda d=device, n=visits: (
                subscriber.messages(f"{d}/model")[-1]["shadow"]["comparison"]["visits"] == n
            )
        )
    capsys.readouterr()
    fleet.command("compare", "--json", *broker.flags)
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(row["device"], row["shadow_answered"], row["agreed"]) for row in rows] == [
        ("k0", 2, 0),
        ("k1", 3, 0),
        (None, 5, 0),
    ]
    fleet.command("compare", *broker.flags)
    assert "100.0% of 5     100.0% of 5     0.0% of 5" in capsys.readouterr().out

    fleet.sender.remove(MEN)
    assert fleet.signed("promote", "--soak", 0) is None
    for kiosk in kiosks:
        kiosk.wait(name="men", shadow=None)


def test_shadow_that_fails_its_check_halts_and_a_good_one_can_be_stopped(fleet):
    kiosks = fleet.add(2)
    assert fleet.push(rigged("bad", known_answers=(-2.0,)), "--shadow", "--canary", "k0").startswith("halted")
    assert not any(report.shadow for report in kiosks[1].reports)
    assert fleet.push(MEN, "--shadow") is None
    assert fleet.signed("rollback", "--shadow") is None
    kiosks[1].wait(name="old", shadow=None)


def test_revoked_kiosk_that_stays_online_is_replaced_as_the_canary(fleet, subscriber, monkeypatch, capsys):
    monkeypatch.setattr("irisedge_deploy.rollout.monitor.SIGN_OF_LIFE_S", 0)
    monkeypatch.setattr("irisedge_deploy.rollout.monitor.ACKNOWLEDGE_S", 1)
    fleet.add(2)
    ghost = min((f"gone-{number}" for number in range(200)), key=lambda name: rank(name, digest(NEW)))
    subscriber.publish(TOPICS.kiosk(ghost, "status"), {"state": "online"}, retain=True)
    report = ModelStatus(active=None, state="active", group="default", protocol=2, model_format=2)
    subscriber.publish(TOPICS.kiosk(ghost, "model"), report.encode(), retain=True)
    assert fleet.push(NEW) is None
    shown = capsys.readouterr().err
    assert "wave 1: 0 of 0 done" in shown
    assert "wave 1: 1 of 1 done" in shown
    assert f"left out {ghost}" in shown
    assert fleet.serving == ["new"] * 2
