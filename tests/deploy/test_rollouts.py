import json
import signal
import subprocess

from irisedge.updates.messages import digest
from irisedge.updates.probation import ERRORS_TO_FAIL
from support.broker import Subscriber
from support.fleet import GROUP
from support.processes import IRISEDGE, wait_for
from support.rigged import rigged

FIRST, NEW, BAD = rigged("first"), rigged("new", size=300_000), rigged("bad", known_answers=(-2.0,))


def retained(broker):
    """What a new subscriber is given under fleet/."""
    with Subscriber(broker, "irisedge/fleet/#") as fresh:
        fresh.publish("irisedge/fleet/end", {})
        fresh.wait("end")
    return {got.topic: got.payload for got in fresh.received if got.retain}


def group_state(broker):
    return json.loads(json.loads(retained(broker)[GROUP])["deployment"])


def models_on(broker):
    return {topic.split("/")[3] for topic in retained(broker) if "/models/" in topic}


def offered(kiosks, model):
    return [
        kiosk
        for kiosk in kiosks
        if any(report and report.wanted == digest(model) for report in kiosk.reports)
    ]


def test_push_goes_in_waves_and_leaves_only_the_groups_state(fleet, broker, capsys):
    fleet.add(8)
    fleet.add(group="other")
    assert fleet.push(NEW, "--waves", "1%, 50%") is None
    assert fleet.serving == ["new"] * 8 + ["old"]
    progress = capsys.readouterr().err
    assert all(
        line in progress for line in ("wave 1: 1 of 1 done", "wave 2: 4 of 4 done", "wave 3: 8 of 8 done")
    )
    state = group_state(broker)
    assert (state["model"]["id"], state["wave"]) == (digest(NEW), None)
    assert not [topic for topic in retained(broker) if "/devices/" in topic]


def test_bad_canary_halts_before_the_second_wave_and_reverts(fleet, broker, capsys):
    kiosks = fleet.add(4)
    fleet.push(FIRST)
    assert (
        fleet.push(BAD, "--canary", "k2")
        == "halted in wave 1, and reverted group default: 1 of 1 kiosks failed"
    )
    assert "k2: refused (wrong_answers" in capsys.readouterr().err
    assert offered(kiosks, BAD) == [kiosks[2]]
    assert group_state(broker)["model"]["id"] == digest(FIRST)
    assert models_on(broker) == {digest(FIRST)}


def test_halt_in_a_later_wave_takes_the_model_back_from_the_canary(fleet):
    [canary] = fleet.add()
    fleet.add(model_latency_limit_ms=1e-6)
    assert fleet.push(NEW, "--canary", "k0").startswith("halted in wave 2")
    assert "new" in {report.name for report in canary.reports}
    assert fleet.serving == ["old", "old"]


def test_canary_that_fails_probation_during_the_soak_halts_the_push(fleet):
    kiosks, raises = fleet.add(2), rigged("raises", "raises_on_eyes")
    pushing = fleet.in_background(fleet.signed, "push", fleet.file(raises), "--canary", "k0", "--soak", 60)
    kiosks[0].wait(state="active", name="raises")
    kiosks[0].visit(ERRORS_TO_FAIL)
    assert pushing.result().startswith("halted in wave 1")
    assert offered(kiosks, raises) == kiosks[:1]


def test_canary_that_vanishes_with_the_model_halts_the_push(fleet, subscriber):
    kiosks = fleet.add(2)
    kiosks[0].in_visit = True
    pushing = fleet.in_background(fleet.push, NEW, "--canary", "k0", "--timeout", 2)
    subscriber.wait("k0/model", state="ready")
    kiosks[0].vanish()
    assert pushing.result().startswith("halted in wave 1")
    kiosks[0].in_visit = False
    kiosks[0].start()
    kiosks[0].wait(state="active", name="old", wanted=None)


def test_failures_under_the_threshold_finish_the_push_but_not_with_success(fleet, broker):
    fleet.add(2)
    fleet.add(trusted_key=[])
    assert "1 of 3 online kiosks did not follow" in fleet.push(NEW, "--canary", "k0", "--max-failures", 50)
    assert fleet.serving == ["new", "new", "old"]
    assert group_state(broker)["wave"] is None


def test_offline_kiosks_hold_nothing_up_and_catch_up(fleet, subscriber):
    _, stopped, vanished = fleet.add(3)
    stopped.stop()
    vanished.vanish()
    subscriber.wait("k2/status", state="offline")
    assert fleet.push(NEW) is None
    for kiosk in (stopped, vanished):
        kiosk.start()
        kiosk.wait(name="new")


def test_push_with_no_kiosk_online_publishes_only_when_asked_to(fleet, broker):
    assert "nothing was published" in fleet.push(NEW, "--timeout", 0)
    assert not retained(broker)
    assert fleet.push(NEW, "--timeout", 0, "--allow-offline") is None
    fleet.add()[0].wait(name="new")


def test_interrupted_push_resumes(fleet, broker):
    kiosks = fleet.add(3)
    arguments = ["push", fleet.file(NEW), "--key", fleet.sender.private, "--group", "default", "--soak", "60"]
    with subprocess.Popen([*IRISEDGE, "fleet", *arguments, *broker.flags], stderr=subprocess.PIPE) as pushing:
        wait_for(lambda: "new" in fleet.serving)
        pushing.send_signal(signal.SIGINT)
        assert b"run it again" in pushing.communicate()[1]
    assert (pushing.returncode, len(offered(kiosks, NEW))) == (130, 1)
    assert fleet.push(NEW) is None
    assert fleet.serving == ["new"] * 3


def test_broker_wiped_in_mid_rollout(fleet, broker):
    kiosks = fleet.add(3)
    kiosks[0].in_visit = True
    pushing = fleet.in_background(fleet.push, NEW, "--canary", "k0")
    kiosks[0].wait(state="ready")
    broker.wipe()
    kiosks[0].in_visit = False
    assert pushing.result() is None
    assert fleet.serving == ["new"] * 3
    assert (group_state(broker)["model"]["id"], models_on(broker)) == (digest(NEW), {digest(NEW)})


def test_rollback_undoes_the_last_push_that_was_not_halted(fleet, broker):
    fleet.add(2)
    for model in (rigged("zeroth"), FIRST, NEW, BAD):
        fleet.push(model)
    assert models_on(broker) == {digest(FIRST), digest(NEW)}
    before = group_state(broker)["sequence"]
    assert fleet.signed("rollback") is None
    assert fleet.serving == ["first"] * 2
    assert group_state(broker)["sequence"] > before
    assert "no push to undo" in fleet.signed("rollback")


def test_rollback_of_a_first_push_returns_to_the_configured_model(fleet):
    fleet.add()
    fleet.push(NEW)
    assert fleet.signed("rollback") is None
    assert fleet.serving == ["old"]


def test_pinned_kiosk_is_left_out_until_its_pin_is_lifted(fleet, broker):
    fleet.add(2)
    assert fleet.push(FIRST, "--device", "k1") is None
    assert fleet.push(NEW) is None
    assert fleet.serving == ["new", "first"]
    assert fleet.signed("unpin", "--device", "k1") is None
    assert fleet.serving == ["new", "new"]
    assert models_on(broker) == {digest(NEW)}


def test_failed_pin_leaves_no_pin(fleet):
    [kiosk] = fleet.add()
    assert fleet.push(BAD, "--device", "k0").startswith("halted")
    kiosk.wait(state="active", pinned=False)
