"""Recent figures and alerts, from the running agent."""

import urllib.request

import cv2
import numpy as np

from irisedge import Capture, Predictor, Settings, run_agent
from irisedge.cli.monitor import Monitor
from support.films import empty, eye, png
from support.kiosk import Kiosk
from support.models import write_model
from support.processes import free_port, wait_for
from support.schemas import check_message


def answered_eye():
    model = Predictor.load("starter")
    return next(eye(person) for person in range(40) if model.predict(eye(person)).reason is None)


def kinds(subscriber):
    return [[alert["kind"] for alert in health["alerts"]] for health in subscriber.messages("health")]


def test_a_smeared_lens_shows_in_health_metrics_and_watch_until_it_is_clean(broker, subscriber, tmp_path):
    port, folder = free_port(), tmp_path / "in"
    folder.mkdir()

    def visits(name, frame, count):
        for number in range(count):
            (folder / f"{name}{number}.png").write_bytes(png(frame))

    visits("smeared", cv2.GaussianBlur(eye(), (0, 0), 5), 40)
    model = write_model(tmp_path / "sharp.onnx", limits={})
    with Kiosk(
        tmp_path, broker, model=model, source=folder, watch=True, metrics_port=port, health_interval_s=0.3
    ):
        health = subscriber.wait("health", visits=40)[-1]
        wait_for(lambda: kinds(subscriber)[-1] == ["mostly_undetermined"])
        metrics = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
        monitor = Monitor()
        monitor.note("lobby", "health", subscriber.messages("health")[-1])
        visits("clean", answered_eye(), 30)
        subscriber.wait("health", visits=70, alerts=[])
    check_message("health", health)
    assert kinds(subscriber)[0] == []
    assert (health["recent"]["answered_share"], health["recent"]["refusals"]) == (0, {"blurred": 40})
    assert sum(subscriber.messages("health")[-1]["recent"]["probability_histogram"]) == 30
    assert 'irisedge_alert{kind="mostly_undetermined"} 1.0' in metrics
    assert 'irisedge_alert{kind="backlog"} 0.0' in metrics
    assert "1 in trouble" in monitor.render("", 50).renderables[0].plain


def test_a_covered_lens_is_reported_with_no_visit_at_all(broker, subscriber, tmp_path):
    def camera():
        for second in range(30):
            yield (empty() if second < 5 else np.full_like(empty(), 4)), second
        while ["lens_covered"] not in kinds(subscriber):
            second += 0.001
            yield np.full_like(empty(), 4), second

    run_agent(Settings(**broker.settings, model="starter", state_dir=tmp_path), camera())
    assert "Uncover the lens" in subscriber.messages("health")[-1]["alerts"][0]["advice"]


def test_with_counts_only_there_are_alerts_but_no_recent_figures_and_no_callback(
    broker, subscriber, tmp_path
):
    def captures():
        yield from [Capture([empty()])] * 40
        while ["mostly_undetermined"] not in kinds(subscriber):
            yield Capture([empty()])

    heard = []
    settings = Settings(**broker.settings, model="starter", state_dir=tmp_path, counts_only=True)
    run_agent(settings, captures(), on_prediction=heard.append)
    assert heard == []
    assert {health["recent"] for health in subscriber.messages("health")} == {None}
