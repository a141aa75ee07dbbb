import base64
import contextlib
import json
import re
import shutil
import signal
import sqlite3
import subprocess

import pytest
from playwright.sync_api import expect

from irisedge.delivery.client import MqttClient
from irisedge.delivery.topics import Topics
from irisedge.settings import BrokerSettings
from irisedge_deploy.broker import accounts
from irisedge_deploy.dashboard.kiosk_summary import SILENT_S, summarize_kiosk
from irisedge_deploy.inventory import Inventory, write_inventory
from irisedge_deploy.kiosks import REPORTS, Kiosk
from support.broker import needs_mosquitto
from support.browser import LAPTOP, PHONE, is_dark, needs_chromium, open_page, overflow, resize
from support.dashboard import MODEL, RATES, Dashboard, announce, counts, fetch, prediction, reports, send
from support.data import ROOT
from support.films import write_captures
from support.kiosk import Kiosk as RunningKiosk
from support.processes import irisedge, wait_for
from support.secured import SecuredBroker

MARKUP = "<img src=x onerror=alert(1)>{{7*7}}"
needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="Prometheus is not installed")


@pytest.fixture
def dashboard(tmp_path, broker):
    with Dashboard(tmp_path, broker.flags) as running:
        running.wait_live()
        yield running


@needs_mosquitto
def test_each_visit_counts_once_across_a_locked_database_a_kill_and_an_absence(tmp_path, broker, subscriber):
    messages = [prediction("a", sex) for sex in ("female", "male", "undetermined") * 40] + [
        counts("b", 5, 6, 7)
    ]
    with Dashboard(tmp_path, broker.flags) as dashboard:
        dashboard.wait_live()
        for message in messages[:30]:
            send(subscriber, message)
        wait_for(lambda: dashboard.totals() == [10, 10, 10])
        with contextlib.closing(sqlite3.connect(dashboard.database)) as other:
            other.execute("BEGIN IMMEDIATE")
            for message in messages[30:60]:  # received, never stored, and so never acknowledged
                send(subscriber, message)
            wait_for(lambda: "Cannot store visits" in dashboard.get(), pause=0.5)
            dashboard.process.kill()
    for message in messages[:10] + messages[60:]:
        send(subscriber, message)
    with Dashboard(tmp_path, broker.flags) as dashboard:
        wait_for(lambda: dashboard.metric("irisedge_fleet_visits_total", device="b"))
        assert dashboard.totals() == [45, 46, 47]
        assert dashboard.metric("irisedge_dashboard_messages_total", outcome="repeated") >= 10
        stored = b"".join(path.read_bytes() for path in tmp_path.glob("dashboard.sqlite*"))
        assert not any(message["id"].encode() in stored for message in messages)
        dashboard.process.terminate()
        assert dashboard.process.wait() == 0


def test_bad_messages_and_bad_requests_disturb_nothing(dashboard, subscriber):
    bad = [b"", b"\xff", b"[]", b"[" * 50_000, b'{"id": 1}', json.dumps(prediction("a", "=1+1")).encode()]
    for payload in bad:
        for leaf in ("prediction", "counts", *REPORTS):
            subscriber.publish(f"irisedge/kiosks/a/{leaf}", payload)
    send(subscriber, prediction("=cmd()"))
    outbox = reports()["health"]["outbox"] | {"depth": -(10**400)}
    announce(
        subscriber, "odd", health={"outbox": outbox, "agent": '"\n\\', "group": MARKUP}, model={"group": 1}
    )
    send(subscriber, prediction("a", time="1970-01-01T00:00:09Z") | {"model": {"id": MARKUP}})
    wait_for(lambda: dashboard.totals("?period=week") == [1, 0, 0])
    wait_for(lambda: "odd" in dashboard.get())
    assert dashboard.get("counts.csv").startswith("start,device,female,male,undetermined\n")
    assert dashboard.metric("irisedge_dashboard_messages_total", outcome="malformed") == 2 * len(bad) + 1
    assert "Check the clock of a." in dashboard.get()
    assert "<img" not in dashboard.get()
    for query in (
        "tz=Mars",
        "tz=../x",
        "tz=Europe",
        "from=0001-01-01",
        "from=2025-02-02&to=2025-02-01",
        "device=%27",
    ):
        status, text = fetch(f"{dashboard.url}?{query}")
        assert (status, query.partition("=")[0] in text) == (400, True)
    assert fetch(dashboard.url, Host="site.example")[0] == 403


def test_the_csv_follows_the_kiosk_the_group_the_period_and_the_zone(dashboard, subscriber):
    announce(subscriber, "a", group="north")
    for device, time in [("a", "18:14:59"), ("a", "18:15:00"), ("a", "18:29:00"), ("b", "18:20:00")]:
        send(subscriber, prediction(device, time=f"2025-03-01T{time}Z"))
    wait_for(
        lambda: dashboard.totals("?group=north") == [3, 0, 0] and dashboard.totals("?device=b") == [1, 0, 0]
    )
    assert dashboard.rows()[0] == ["2025-03-01T18:00:00Z", "a", "1", "0", "0"]
    assert dashboard.rows("?from=2025-03-02&to=2025-03-02&tz=Asia/Kathmandu") == [
        ["2025-03-02T00:00:00+05:45", "a", "2", "0", "0"],
        ["2025-03-02T00:00:00+05:45", "b", "1", "0", "0"],
    ]


@needs_mosquitto
def test_a_kiosk_of_the_first_release_is_listed_and_counted(tmp_path, dashboard, broker, released):
    with RunningKiosk(tmp_path, broker, env=released.env, source=write_captures(tmp_path / "in", 3)) as kiosk:
        assert kiosk.finish() == 0
    wait_for(lambda: sum(dashboard.totals()) == 3 and "Its agent was stopped" in dashboard.get())
    assert "agent 0.1.0" in dashboard.get()
    assert "leaves out 3 of the visits, whose model or agent states no error rates" in dashboard.get(
        "?period=week"
    )


@needs_mosquitto
def test_a_subscribers_account_on_the_shipped_broker_is_enough(tmp_path):
    broker = SecuredBroker(tmp_path)
    for name, role in [("a", "kiosk"), ("viewer", "subscriber")]:
        rules = accounts.rules(role, name, "irisedge", None)
        accounts.issue(broker.accounts, name, rules, tmp_path / f"{name}.password")
    with broker, Dashboard(tmp_path, broker.flags_of("viewer")) as dashboard:
        dashboard.wait_live()
        with MqttClient(BrokerSettings(**broker.login("a")), "a") as kiosk:
            kiosk.wait_connected(30)
            for leaf, message in {**reports(), "prediction": prediction("a")}.items():
                kiosk.publish(f"irisedge/kiosks/a/{leaf}", json.dumps(message).encode()).result()
        wait_for(lambda: dashboard.totals("?group=default") == [1, 0, 0])


def test_other_machines_need_the_password(tmp_path, broker):
    refused = irisedge("dashboard", *broker.flags, "--host", "0.0.0.0", cwd=tmp_path)
    assert (refused.returncode, "--page-password-file" in refused.stderr) == (78, True)
    (tmp_path / "password").write_bytes("\ufeffsésame ouvre\r\n".encode())
    with Dashboard(tmp_path, broker.flags, "--page-password-file", tmp_path / "password") as dashboard:
        for path in ("", "counts.csv", "metrics", "static/dashboard.js"):
            assert fetch(dashboard.url + path)[0] == 401
            for password, status in [("", 401), ("sésame", 401), ("sésame ouvre", 200)]:
                basic = "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()
                assert fetch(dashboard.url + path, Authorization=basic, Host="fleet.example")[0] == status


def test_a_kiosk_that_stays_online_but_says_nothing_is_in_trouble():
    kiosk = Kiosk("a", **{leaf: REPORTS[leaf].model_validate(fields) for leaf, fields in reports().items()})
    assert summarize_kiosk(kiosk, 3600).problems == []
    assert [problem.kind for problem in summarize_kiosk(kiosk, SILENT_S + 1).problems] == ["silent"]


@needs_chromium
def test_the_page_in_a_browser(dashboard, broker, subscriber):
    totals = {
        "visits": 200,
        "candidate_answered": 150,
        "baseline_answered": 100,
        "both_answered": 90,
        "agreed": 81,
    }
    totals |= {"candidate_scored": 10, "candidate_ms": 25, "baseline_scored": 20, "baseline_ms": 30}
    comparison = {"candidate": "c" * 64, "baseline": MODEL, "push": 1, **totals}
    shadow = {"model": "c" * 64, "name": "next", "state": "active", "comparison": comparison}
    announce(subscriber, "a-well", group="north", model={"answer_rates": RATES, "shadow": shadow})
    announce(subscriber, "b-updating", model={"wanted": "b" * 64, "state": "downloading", "progress": 0.4})
    announce(subscriber, "c-forgotten", state="offline")
    with MqttClient(BrokerSettings(**broker.settings), "operator") as client:
        client.wait_connected(30)
        inventory = Inventory({"d-enrolled": "north"}, frozenset({"c-forgotten"}))
        write_inventory(client, Topics("irisedge"), inventory, Inventory())
    wait_for(lambda: "d-enrolled" in dashboard.get())
    send(subscriber, counts("a-well", 380, 435, 185, time="2025-03-01T18:30:00Z"))

    with open_page(f"{dashboard.url}?from=2025-03-02&to=2025-03-02", timezone_id="Asia/Kathmandu") as page:
        main, kiosks, liveness = (
            page.locator("main"),
            page.locator("#fleet tbody th a"),
            page.locator("#liveness"),
        )
        expect(page.locator("#headline")).to_contain_text(
            re.compile(r"counted 47%.*corrected 30%\s+95% interval", re.S)
        )
        expect(main).to_contain_text("come from another sensor")
        expect(main).to_contain_text("Updating to bbbbbbbb: downloading, 40%")
        expect(main).to_contain_text(
            "answered 75% of 200 visits, against 50%. Where both answered, 90% agreed"
        )
        expect(main).to_contain_text("It took 2.5 ms a frame, against 1.5.")
        page.get_by_text("Table by hour").click()
        expect(page.locator("#bins tbody tr").first).to_contain_text(re.compile(r"00:00\s*380\s*435\s*185"))

        alert = {"kind": "new_kind", "message": MARKUP, "advice": "x" * 5000}
        announce(subscriber, "z" * 64, health={"alerts": [alert], "agent": MARKUP}, model={"name": MARKUP})
        expect(kiosks).to_have_text(["d-enrolled", "z" * 64, "a-well", "b-updating"])
        expect(page.locator(".note.bad b").last).to_have_text(MARKUP)
        for size in (LAPTOP, PHONE):
            for scheme in ("light", "dark"):
                resize(page, size)
                page.emulate_media(color_scheme=scheme)
                assert (overflow(page)[0], is_dark(page)) == (0, scheme == "dark")

        page.locator("#groups").get_by_role("link", name="north").click()
        expect(kiosks).to_have_text(["d-enrolled", "a-well"])
        expect(liveness).to_have_text("Live")
        dashboard.process.send_signal(signal.SIGSTOP)
        expect(liveness).to_have_text("Not live")
        dashboard.process.send_signal(signal.SIGCONT)
        expect(liveness).to_have_text("Live")
        broker.kill()
        expect(page.get_by_role("status")).to_contain_text("No connection to")
        expect(liveness).to_have_text("Not live")


@needs_promtool
def test_promtool_accepts_the_metrics_and_the_rules_that_use_them(dashboard, subscriber):
    announce(subscriber, "a", health={"camera": "missing"})
    send(subscriber, prediction("a"))
    wait_for(lambda: dashboard.metric("irisedge_fleet_problem", device="a", kind="camera"))
    metrics, rules = dashboard.get("metrics"), ROOT / "deploy/prometheus/alerts.yml"
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
    subprocess.run(["promtool", "test", "rules", rules.with_stem("alerts_test")], check=True)
    assert all(f"\n{name}" in metrics for name in re.findall(r"irisedge_\w+", rules.read_text()))


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_the_unit_is_valid_and_sandboxed(tmp_path):
    unit = tmp_path / "irisedge-dashboard.service"
    text = (ROOT / "systemd" / unit.name).read_text()
    unit.write_text(text.replace("/opt/irisedge-dashboard/bin/irisedge", shutil.which("true")))
    verified = subprocess.run(
        ["systemd-analyze", "verify", "--recursive-errors=no", unit], capture_output=True
    )
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, b"")
    subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=20", unit], check=True)
