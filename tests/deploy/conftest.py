import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from irisedge.cli.main import build_app
from irisedge.core.errors import IrisEdgeError
from support.fleet import LightKiosk, Sender, TrialInProcess, shorten_startup_check
from support.rigged import rigged


@pytest.fixture
def command():
    """Runs `irisedge fleet` in this process. Returns the error that it ends with, or None."""
    app = build_app("fleet")

    def run(*arguments):
        try:
            app(["fleet", *map(str, arguments)], standalone_mode=False)
        except IrisEdgeError as error:
            return str(error)
        return None

    return run


class Fleet:
    def __init__(self, folder, broker, sender, command, running):
        self.folder, self.broker, self.sender, self.command = folder, broker, sender, command
        self.kiosks = []
        self._running = running
        self.in_background = running.enter_context(ThreadPoolExecutor()).submit

    def add(self, count=1, **settings):
        settings = {"model": self.file(rigged("old")), "trusted_key": self.sender.public, **settings}
        for _ in range(count):
            kiosk = LightKiosk(self.folder, self.broker, f"k{len(self.kiosks)}", **settings)
            self.kiosks.append(self._running.enter_context(kiosk))
        for kiosk in self.kiosks[-count:]:
            kiosk.wait_heard()
        return self.kiosks[-count:]

    def file(self, model):
        path = self.folder / f"{abs(hash(model))}.onnx"
        path.write_bytes(model)
        return path

    def signed(self, *arguments, key=None):
        target = () if "--device" in arguments else ("--group", "default")
        return self.command(*arguments, *target, "--key", key or self.sender.private, *self.broker.flags)

    def push(self, model, *arguments, key=None):
        return self.signed("push", self.file(model), "--soak", 0, *arguments, key=key)

    @property
    def serving(self):
        return [kiosk.serving for kiosk in self.kiosks]


@pytest.fixture
def fleet(tmp_path, broker, subscriber, command, monkeypatch):
    monkeypatch.setattr("irisedge.updates.candidate.Trial", TrialInProcess)
    shorten_startup_check(monkeypatch)
    with contextlib.ExitStack() as running:
        yield Fleet(tmp_path, broker, Sender(tmp_path, subscriber), command, running)
