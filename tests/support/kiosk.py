"""The real `irisedge run`, as a process."""

import os
import signal
import subprocess

from support.processes import IRISEDGE, wait_for


class Kiosk:
    """Keyword arguments become flags. The model is the starter unless it is given, or None."""

    def __init__(self, folder, broker, env=None, launcher=(), **flags):
        self.folder, self.state = folder, folder / "state"
        self.env = {**os.environ, **(env or {})}
        self.command = [*launcher, *IRISEDGE, "run"]
        usual = {**broker.settings, "state_dir": self.state, "device_id": "lobby", "model": "starter"}
        for key, value in (usual | flags).items():
            if value is not None:
                self.command += [f"--{key.replace('_', '-')}", *([] if value is True else [str(value)])]
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, failure, *_):
        self.kill()
        if failure:
            print(self.log())

    def start(self):
        with (self.folder / "kiosk.log").open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, env=self.env, cwd=self.folder
            )

    def log(self):
        return (self.folder / "kiosk.log").read_text()

    def wait_logged(self, text):
        wait_for(lambda: text in self.log())

    def finish(self):
        return self.process.wait(120)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.finish()

    def kill(self):
        self.process.kill()
        self.process.wait()
