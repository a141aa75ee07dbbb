"""A live page for aiming and focusing a camera. It shows eyes, so it is served to this host alone."""

import contextlib
import json
import threading
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from irisedge.cli.preview.feed import PreviewFeed
from irisedge.core.errors import IrisEdgeError
from irisedge.core.style import stylesheet

HOST = "127.0.0.1"
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
FILES = {
    "/": ("preview.html", "text/html; charset=utf-8"),
    "/preview.js": ("preview.js", "text/javascript"),
    "/preview.css": ("preview.css", "text/css"),
}


@contextlib.contextmanager
def serve_preview(feed: PreviewFeed, port: int) -> Iterator[str]:
    """Yields the page's URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            # Another site can point its own name at loopback, and would then be allowed to read the page.
            if urlsplit(f"//{self.headers.get('Host', '')}").hostname not in (HOST, "localhost"):
                self.send_error(HTTPStatus.FORBIDDEN)
            elif self.path == "/view":
                self._reply(json.dumps(feed.snapshot()).encode(), "application/json")
            elif self.path == "/style.css":
                self._reply(stylesheet().encode(), "text/css")
            elif self.path in FILES:
                name, kind = FILES[self.path]
                self._reply(files(__package__).joinpath(name).read_bytes(), kind)
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

        def do_DELETE(self) -> None:
            """A browser sends this method for another site only with the server's consent."""
            if self.path == "/peak":
                feed.reset_peak()
                self._reply(b"", "text/plain")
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
