import contextlib
import json
import os
import pty
import subprocess

from support.processes import IRISEDGE

KIOSK = "irisedge/kiosks/lobby"


def test_json_gives_each_message_once_and_passes_over_rubbish(broker, subscriber):
    subscriber.publish(f"{KIOSK}/counts", {"id": "first"}, retain=True)
    with subprocess.Popen([*IRISEDGE, "watch", "--json", *broker.flags], stdout=subprocess.PIPE) as watch:
        try:
            assert json.loads(watch.stdout.readline())["kind"] == "counts"
            for payload in [{"id": "a"}, {"id": "a"}, b"\xff", b"[1]", b"[" * 60_000, {"id": "b"}]:
                subscriber.publish(f"{KIOSK}/prediction", payload)
            lines = [json.loads(watch.stdout.readline()) for _ in range(2)]
        finally:
            watch.terminate()
    assert [(line["device"], line["message"]) for line in lines] == [
        ("lobby", {"id": "a"}),
        ("lobby", {"id": "b"}),
    ]
    assert watch.returncode == 0


def test_text_from_the_broker_stays_text_on_a_terminal(broker, subscriber):
    subscriber.publish(f"{KIOSK}/health", {"camera": "missing", "outbox": 7}, retain=True)
    subscriber.publish(f"{KIOSK}/prediction", {"sex": "[/red]x", "request": "\x1b]0;title\x07"}, retain=True)
    terminal, screen = pty.openpty()
    env = {**os.environ, "COLUMNS": "150", "LINES": "40", "TERM": "xterm"}
    with subprocess.Popen([*IRISEDGE, "watch", *broker.flags], stdout=screen, env=env) as watch:
        os.close(screen)
        shown = b""
        try:
            while b"title" not in shown or b"missing" not in shown:
                shown += os.read(terminal, 65536)
        finally:
            watch.terminate()
            with contextlib.suppress(OSError):
                while more := os.read(terminal, 65536):
                    shown += more
    assert b"1 in trouble" in shown
    assert b"[/red]x" in shown
    assert rb"\x1b]0;title\x07" in shown
    assert b"\x1b]0;" not in shown
