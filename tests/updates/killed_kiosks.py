"""Runs one update again and again, with a `kill -9` just before its first, second, ... change to the disk.

It forks, so that the imports are paid for once. Each run has a copy of FOLDER/start, named by its number.
"""

import itertools
import os
import shutil
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

from irisedge.updates import candidate
from support.fleet import LightKiosk, TrialInProcess

CHANGES = ("open", "os.rename", "os.remove")


def update_until_killed(kiosk, fatal):
    changes = itertools.count(1)

    def kill_in_time(event, arguments):
        # Opening a descriptor as a file comes between the file's creation and its content.
        ours = event in CHANGES and (isinstance(arguments[0], int) or str(kiosk.models) in str(arguments[0]))
        if ours and next(changes) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(kill_in_time)
    kiosk.start()
    kiosk.wait(state="active", name="new")


if __name__ == "__main__":
    folder, url, key = Path(sys.argv[1]), *sys.argv[2:]
    candidate.Trial = TrialInProcess
    for number in itertools.count(1):
        shutil.copytree(folder / "start", folder / str(number))
        kiosk = LightKiosk(folder, SimpleNamespace(settings={"broker": url}), str(number), trusted_key=key)
        if (child := os.fork()) == 0:
            update_until_killed(kiosk, number)
            os._exit(0)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            print(number - 1)
            sys.exit(status)
