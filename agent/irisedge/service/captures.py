"""The open `capture` requests of a triggered kiosk, and which of them a visit answers."""

import time

from irisedge.service.requests import MAX_WAITING, PendingRequest, Requests


class OpenCaptures:
    """In order of arrival. Each gets exactly one response."""

    def __init__(self, requests: Requests) -> None:
        self._requests = requests
        self._open: dict[str, PendingRequest] = {}

    def __bool__(self) -> bool:
        return bool(self._open)

    @property
    def arrivals(self) -> dict[str, float]:
        return {request.id: request.arrived for request in self._open.values()}

    @property
    def is_first_overdue(self) -> bool:
        return bool(self._open) and time.monotonic() >= next(iter(self._open.values())).deadline

    def admit(self, request: PendingRequest) -> None:
        if len(self._open) >= MAX_WAITING:
            self._requests.respond(request, "busy")
        else:
            self._open.setdefault(request.id, request)  # a repeat shares the answer

    def match(self, named: str | None) -> str | None:
        """The request that a visit answers: the one that it names, and the oldest only if it names none."""
        if named is None:
            return next(iter(self._open), None)
        return named if named in self._open else None

    def close(self, request_id: str, error: str | None = None) -> None:
        self._requests.respond(self._open.pop(request_id), error)

    def close_overdue(self) -> None:
        now = time.monotonic()
        for request in [request for request in self._open.values() if now >= request.deadline]:
            self.close(request.id, "timeout")

    def close_all(self, error: str) -> None:
        for request_id in list(self._open):
            self.close(request_id, error)
