"""In triggered mode, which files may answer an open request."""

import math
import re
from collections import deque
from collections.abc import Mapping

from irisedge.sources.pairing import parse_name

EARLY_S = 5  # an SDK that is triggered along with the agent can write its file before the request arrives
REMEMBERED_IDS = 256


class OpenRequests:
    """Times are by time.monotonic."""

    def __init__(self, pattern: re.Pattern[str] | None) -> None:
        self._pattern = pattern
        self._files_name_requests = bool(pattern and "request" in pattern.groupindex)
        self._open: dict[str, float] = {}
        self._closed: deque[str] = deque(maxlen=REMEMBERED_IDS)

    def update(self, requests: Mapping[str, float]) -> bool:
        """Returns whether anything changed."""
        if requests == self._open:
            return False
        self._closed.extend(name for name, arrived in self._open.items() if requests.get(name) != arrived)
        self._open = dict(requests)
        return True

    def accepts(self, path: str, written_at: float) -> bool:
        if not self._files_name_requests:
            return written_at >= min(self._open.values(), default=math.inf)
        request = parse_name(path, self._pattern).request
        if request is None or request not in self._open:
            return False
        # If the id was used before, an early file may be the earlier person's late one.
        return written_at >= self._open[request] - (0 if request in self._closed else EARLY_S)
