"""`/metrics`: the whole fleet, so that Prometheus need not reach each kiosk."""

from collections.abc import Iterator, Mapping

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily
from prometheus_client.registry import Collector

from irisedge_deploy.dashboard.subscriber import FleetSubscriber
from irisedge_deploy.dashboard.totals import Totals


class FleetCollector(Collector):
    """The names differ from those of a kiosk's own metrics, so that one Prometheus can hold both."""

    def __init__(self, subscriber: FleetSubscriber, visits: Mapping[str, Totals]) -> None:
        self._subscriber, self._visits = subscriber, visits

    def collect(self) -> Iterator[Metric]:
        live = self._subscriber.outage is None
        yield GaugeMetricFamily("irisedge_dashboard_live", "1 while it hears the broker and can store.", live)
        messages = CounterMetricFamily(
            "irisedge_dashboard_messages", "Predictions and counts since it started.", labels=["outcome"]
        )
        for outcome, count in self._subscriber.outcomes.items():
            messages.add_metric([outcome], count)
        visits = CounterMetricFamily("irisedge_fleet_visits", "Stored visits.", labels=["device", "sex"])
        for device, totals in self._visits.items():
            for sex, count in totals._asdict().items():
                visits.add_metric([device, sex], count)
        yield from (messages, visits, *self._kiosk_metrics())

    def _kiosk_metrics(self) -> tuple[Metric, ...]:
        labels = ["device", "group"]
        info = InfoMetricFamily("irisedge_fleet_kiosk", "Its agent's version and its model.", labels=labels)
        online = GaugeMetricFamily("irisedge_fleet_online", "1 while it is connected.", labels=labels)
        outbox = GaugeMetricFamily("irisedge_fleet_outbox_depth", "Its undelivered messages.", labels=labels)
        problems = GaugeMetricFamily(
            "irisedge_fleet_problem", "1 for each alert or fault that it has.", labels=[*labels, "kind"]
        )
        for kiosk in self._subscriber.fleet.summaries():
            names = [kiosk.device, kiosk.group or ""]
            info.add_metric(names, {"agent": kiosk.agent or "", "model": kiosk.model or ""})
            online.add_metric(names, kiosk.online)
            if kiosk.outbox_depth is not None:
                outbox.add_metric(names, kiosk.outbox_depth)
            for kind in sorted({problem.kind for problem in kiosk.problems}):
                problems.add_metric([*names, kind], 1)
        return info, online, outbox, problems
