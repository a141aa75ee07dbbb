"""Sequence numbers, other operators, forged state and false reports."""

import json

from irisedge.updates.messages import MAX_SEQUENCE, digest
from irisedge.updates.status import ModelStatus
from support.fleet import GROUP, TOPICS, Sender
from support.rigged import rigged

FIRST, NEW, BAD = rigged("first"), rigged("new"), rigged("bad", known_answers=(-2.0,))


def test_sequence_after_a_wipe_comes_from_the_kiosks(fleet, broker):
    [kiosk] = fleet.add()
    fleet.sender.send(FIRST, sequence=40)
    kiosk.wait(name="first")
    broker.wipe()
    assert fleet.push(NEW) is None
    kiosk.wait(name="new", group_sequence=42)


def test_sequence_after_a_wipe_with_the_kiosks_off_comes_from_beside_the_key(fleet, broker):
    [kiosk] = fleet.add()
    fleet.push(FIRST, "--device", "k0")
    kiosk.stop()
    broker.wipe()
    fleet.signed("unpin", "--device", "k0")
    kiosk.start()
    kiosk.wait(pinned=False)


def test_halt_after_a_wipe_leaves_kiosks_on_their_pushed_model(fleet, broker):
    fleet.add(2)
    fleet.push(FIRST)
    broker.wipe()
    assert fleet.push(BAD).startswith("halted")
    assert fleet.serving == ["first"] * 2


def test_rotated_key_pushes_and_with_the_old_public_key_rolls_back(fleet, subscriber, tmp_path):
    second = Sender(tmp_path, subscriber, "second")
    fleet.add(trusted_key=[fleet.sender.public, second.public])
    fleet.push(rigged("zeroth"))
    assert fleet.push(FIRST, key=second.private) is None
    assert "no push to undo" in fleet.signed("rollback")
    assert fleet.push(NEW, "--trusted-key", second.public) is None
    assert fleet.signed("rollback", "--trusted-key", fleet.sender.public, key=second.private) is None
    assert fleet.serving == ["first"]


def test_forged_state_gives_neither_a_sequence_nor_a_model_to_return_to(fleet, subscriber, tmp_path, capsys):
    [kiosk] = fleet.add()
    Sender(tmp_path, subscriber, "forger").send(rigged("forged"), sequence=MAX_SEQUENCE)
    subscriber.publish(TOPICS.group("other"), b"\xff junk", retain=True)
    assert fleet.push(NEW) is None
    assert "ignoring the state" in capsys.readouterr().err
    assert fleet.signed("rollback") is None
    kiosk.wait(name="old", group_sequence=3)


def test_replayed_state_is_not_signed_afresh(fleet, subscriber):
    [kiosk] = fleet.add()
    older = fleet.sender.send(FIRST)
    fleet.sender.send(NEW)
    subscriber.wait("k0/model", name="new")
    fleet.sender.retain(GROUP, older)
    assert fleet.push(BAD).startswith("halted")
    assert kiosk.serving == "new"


def test_false_reports_neither_use_up_the_sequence_nor_pass_for_success(fleet, subscriber, capsys):
    [kiosk] = fleet.add()
    lie = kiosk.wait().model_copy(update={"active": digest(NEW), "group_sequence": MAX_SEQUENCE})
    for device, report in (("liar", lie.encode()), ("babbler", b'{"active": 1'), ("not a name", b"{}")):
        subscriber.publish(TOPICS.kiosk(device, "status"), {"state": "online"}, retain=True)
        subscriber.publish(TOPICS.kiosk(device, "model"), report, retain=True)
    assert fleet.push(NEW, "--canary", "k0", "--timeout", 2) is None
    shown = capsys.readouterr()
    assert "left out liar" in shown.err
    assert ": 1 done" in shown.out
    kiosk.wait(name="new", group_sequence=3)


def test_overtaken_push_stops_and_reverts_nothing(fleet):
    kiosks = fleet.add(2)
    slow = fleet.in_background(fleet.signed, "push", fleet.file(FIRST), "--canary", "k0", "--soak", 60)
    kiosks[0].wait(name="first")
    assert fleet.push(NEW) is None
    assert "someone else has just changed group default" in slow.result()
    assert fleet.serving == ["new"] * 2


def test_chunks_that_a_colleagues_state_names_are_not_cleared(fleet, subscriber, tmp_path):
    colleague = Sender(tmp_path, subscriber, "colleague")
    colleague.send(FIRST, TOPICS.group("theirs"))
    colleague.retain(TOPICS.index(digest(FIRST)), {"chunks": 1})
    fleet.add()
    assert fleet.push(NEW) is None
    fleet.add(group="theirs", trusted_key=colleague.public)[0].wait(name="first")


def test_status_shows_each_kiosk_and_keeps_its_text_as_text(fleet, broker, subscriber, capsys):
    fleet.add()
    report = ModelStatus(active=digest(NEW), name="\x1b[2J[bold]", state="active", group="other")
    health = {
        **dict.fromkeys(("uptime_s", "camera_fps", "processed_fps", "latency_ms"), 1),
        "time": "2027-01-02T10:00:00.000Z",
        "agent": "1",
        "group": "other",
        "state": "running",
        "camera": "stalled",
        "visits": 8,
        "undetermined": 2,
        "rejections": {},
        "outbox": {"depth": 0, "parked": 0, "dropped": 0, "corruptions": 0, "storage": "ok"},
    }
    for leaf, payload in (("status", {"state": "offline"}), ("model", report.encode()), ("health", health)):
        subscriber.publish(TOPICS.kiosk("odd", leaf), payload, retain=True)

    fleet.command("status", *broker.flags)
    _, first, odd = (line.split() for line in capsys.readouterr().out.splitlines())
    assert first[:5] == ["k0", "default", "online", digest(rigged("old"))[:12], "old"]
    assert odd[2:8] == ["offline", digest(NEW)[:12], r"\x1b[2J[bold]", "stalled", health["time"], "25.0%"]
    fleet.command("status", "--json", "--group", "other", *broker.flags)
    assert json.loads(capsys.readouterr().out)["undetermined_share"] == 0.25
