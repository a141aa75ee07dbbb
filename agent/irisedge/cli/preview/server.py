"""A live page for aiming and focusing a camera. It shows eyes, so it is served to this host alone."""

import base64
import contextlib
import json
import threading
import time
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

import cv2

from irisedge.cli.live_view import JudgedFrame, hint, next_frames
from irisedge.core.errors import IrisEdgeError
from irisedge.model.predictor import Predictor
from irisedge.sources.source import Source
from irisedge.vision.overlay import draw_overlay

HOST = "127.0.0.1"
STILL_S = 1.0
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; style-src 'unsafe-inline'",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
FILES = {"/": ("preview.html", "text/html; charset=utf-8"), "/preview.js": ("preview.js", "text/javascript")}


class Preview:
    def __init__(self, source: Source, model: Predictor) -> None:
        self._source, self._model = source, model
        self._view: JudgedFrame | None = None

    def follow(self, stop: threading.Event) -> None:
        """Plays files at their own pace, and holds their last frame."""
        offset = None
        while not (stop.is_set() or self._source.ended):
            for view in next_frames(self._source, self._model.card.gates):
                self._view = view
                if view.time is None:
                    stop.wait(STILL_S)
                else:
                    offset = offset or time.monotonic() - view.time
                    stop.wait(min(STILL_S, view.time + offset - time.monotonic()))
        stop.wait()

    def snapshot(self) -> dict[str, Any]:
        view, source = self._view, self._source
        if view is None or source.state != "ok":
            trouble = f"The camera is {source.state}" + (f": {source.fault}" if source.fault else "")
            waiting = "Waiting for a capture" if source.state == "ok" else trouble
            return {"hint": waiting, "good": False, "image": None, "quality": {}}
        picture = cv2.imencode(".jpg", draw_overlay(view.frame, view.location.eyes))[1]
        return {
            "hint": hint(view.location.reason),
            "good": view.location.reason is None,
            "image": f"data:image/jpeg;base64,{base64.b64encode(picture.tobytes()).decode()}",
            "quality": view.location.to_json()["quality"],
        }


@contextlib.contextmanager
def serving(preview: Preview, port: int) -> Iterator[str]:
    """Yields the page's URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            # Another site can point its own name at loopback, and would then be allowed to read the page.
            if urlsplit(f"//{self.headers.get('Host', '')}").hostname not in (HOST, "localhost"):
                self.send_error(HTTPStatus.FORBIDDEN)
            elif self.path == "/view":
                self._reply(json.dumps(preview.snapshot()).encode(), "application/json")
            elif self.path in FILES:
                name, kind = FILES[self.path]
                self._reply(files(__package__).joinpath(name).read_bytes(), kind)
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

        def _reply(self, body: bytes, kind: str) -> None:
            self.send_response(HTTPStatus.OK)
            for name, value in {**HEADERS, "Content-Type": kind, "Content-Length": str(len(body))}.items():
                self.send_header(name, value)
            with contextlib.suppress(ConnectionError):  # the tab was closed
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_: Any, **__: Any) -> None:
            pass

    try:
        server = ThreadingHTTPServer((HOST, port), Handler)
    except OSError as error:
        raise IrisEdgeError(f"cannot listen on {HOST}:{port}: {error.strerror}; try another --port") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_port}/"
        finally:
            server.shutdown()
