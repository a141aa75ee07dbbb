"""The latest `health` message, for Prometheus."""

import contextlib
from collections.abc import Callable, Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, StateSetMetricFamily
from prometheus_client.registry import Collector

from irisedge.core.errors import SettingsError
from irisedge.core.terms import CameraState
from irisedge.delivery.messages import Activity, AlertKind, Health, Storage


class _HealthCollector(Collector):
    def __init__(self, latest: Callable[[], Health], connected: Callable[[], bool]) -> None:
        self._latest, self._connected = latest, connected

    def collect(self) -> Iterator[Metric]:
        health = self._latest()
        gauges = {
            "broker_connected": self._connected(),
            "camera_fps": health.camera_fps,
            "processed_fps": health.processed_fps,
            "frame_latency_seconds": float("nan") if health.latency_ms is None else health.latency_ms / 1000,
            "outbox_depth": health.outbox.depth,
            "outbox_parked": health.outbox.parked,
            "scenery": health.scenery,
        }
        if recent := health.recent:
            known = {
                "recent_answered_share": recent.answered_share,
                "last_visit_age_seconds": recent.last_visit_age_s,
            }
            gauges |= {name: value for name, value in known.items() if value is not None}
        counters = {
            "visits": health.visits,
            "undetermined": health.undetermined,
            "outbox_dropped": health.outbox.dropped,
            "outbox_corruptions": health.outbox.corruptions,
        }
        states = {
            "state": (health.state, Activity),
            "camera": (health.camera, CameraState),
            "storage": (health.outbox.storage, Storage),
        }
        for name, value in gauges.items():
            yield GaugeMetricFamily(*_named(name), value)
        for name, value in counters.items():
            yield CounterMetricFamily(*_named(name), value)
        for name, (state, kind) in states.items():
            yield StateSetMetricFamily(*_named(name), {one: one == state for one in get_args(kind)})
        rejections = CounterMetricFamily(*_named("rejections"), labels=["reason"])
        for reason, count in health.rejections.items():
            rejections.add_metric([reason.value], count)
        yield rejections
        alerts, raised = GaugeMetricFamily(*_named("alert"), labels=["kind"]), {a.kind for a in health.alerts}
        for kind in get_args(AlertKind):
            alerts.add_metric([kind], kind in raised)
        yield alerts


def _named(name: str) -> tuple[str, str]:
    return f"irisedge_{name}", f"The kiosk's {name.replace('_', ' ')}."


@contextlib.contextmanager
def serve_metrics(
    host: str, port: int, latest: Callable[[], Health], connected: Callable[[], bool]
) -> Iterator[None]:
    registry = CollectorRegistry()
    registry.register(_HealthCollector(latest, connected))
    ProcessCollector(registry=registry)
    try:
        server, _ = start_http_server(port, host, registry)
    except OSError as error:
        raise SettingsError(f"metrics_port: cannot listen on {host}:{port}: {error.strerror}") from None
    with server:
        try:
            yield
        finally:
            server.shutdown()
