"""The routes. All of them only read."""

from pathlib import Path
from urllib.parse import urlencode

from flask import Flask, Response, render_template, request
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from irisedge.core.style import stylesheet
from irisedge.core.text import printable
from irisedge_deploy.dashboard.access import check_access
from irisedge_deploy.dashboard.chart import axis_top, compact_number, labelled_bars
from irisedge_deploy.dashboard.database import open_for_reading
from irisedge_deploy.dashboard.export import counts_csv
from irisedge_deploy.dashboard.metrics import FleetCollector
from irisedge_deploy.dashboard.page import page_content
from irisedge_deploy.dashboard.periods import PRESETS
from irisedge_deploy.dashboard.queries import all_time_totals
from irisedge_deploy.dashboard.selection import browser_zone, parse_selection
from irisedge_deploy.dashboard.subscriber import FleetSubscriber

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
MAX_TEXT_LENGTH = 400
LINKED = ("period", "from", "to", "tz", "group", "device")


def create_app(database_path: Path, subscriber: FleetSubscriber, password: bytes | None) -> Flask:
    app = Flask(__name__)
    app.before_request(lambda: check_access(password))
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.globals.update(link=_link, axis_top=axis_top, labelled_bars=labelled_bars, presets=PRESETS)
    app.jinja_env.filters.update(
        number="{:,}".format,
        compact=compact_number,
        percent="{:.0%}".format,
        share_of=lambda part, whole: f"{part / whole:.0%}" if whole else "\N{EN DASH}",
        text=lambda text: printable(text[:MAX_TEXT_LENGTH]),
    )

    @app.get("/")
    def page() -> str:
        selection = parse_selection(request.args, browser_zone(request.cookies.get("irisedge_tz")))
        with open_for_reading(database_path) as database:
            content = page_content(database, subscriber.fleet.summaries(), selection)
        return render_template(
            "page.html",
            **content,
            selection=selection,
            preset=None if selection.first or selection.last else selection.period or "today",
            outage=subscriber.outage,
            misdated=subscriber.misdated_kiosks(),
        )

    @app.get("/counts.csv")
    def counts() -> Response:
        return Response(counts_csv(database_path, parse_selection(request.args)), mimetype="text/csv")

    @app.get("/metrics")
    def metrics() -> Response:
        with open_for_reading(database_path) as database:
            collector = FleetCollector(subscriber, all_time_totals(database))
        return Response(generate_latest(collector), content_type=CONTENT_TYPE_LATEST)

    @app.get("/style.css")
    def style() -> Response:
        return Response(stylesheet(), mimetype="text/css")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    return app


def _link(**changes: object) -> str:
    """The current query string with some parameters changed, or with None removed."""
    parameters = {name: request.args.get(name) for name in LINKED} | changes
    return "?" + urlencode({name: value for name, value in parameters.items() if value})
