"""systemd's notify protocol. Outside a unit it does nothing."""

import contextlib
import os
import socket
import time


def notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            channel.sendto(message.encode(), "\0" + address[1:] if address.startswith("@") else address)


class Watchdog:
    def __init__(self) -> None:
        limit_s = int(os.environ.get("WATCHDOG_USEC") or 0) / 1e6
        self._interval_s = limit_s / 4
        self._due = 0.0 if limit_s else float("inf")

    def feed(self) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due = now + self._interval_s
            notify("WATCHDOG=1")
