"""Generated data sets, and the time and memory of one `irisedge` command on them."""

import csv
import os
import subprocess
import sys
import time
from dataclasses import replace

import cv2
import numpy as np

from irisedge.simulator import draw_eye, random_person

DRAWINGS = 24
IMAGES_A_SUBJECT = 3
# Labels that are partly wrong leave most images as support vectors, which is the slow case.
WRONG_LABELS = 0.25
HEADER = f"{'':48}{'wall s':>8}{'CPU s':>8}{'peak MiB':>9}"


def generate(folder, count, size=(640, 480)):
    """Each image is one of a few drawings, moved and with noise of its own. Returns the manifest."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    drawings = [draw_eye(replace(random_person(rng), lashes=n % 2), rng, size=size) for n in range(DRAWINGS)]
    noise = rng.integers(0, 6, (2 * size[1], 2 * size[0]), np.uint8)
    flipped = rng.random(count) < WRONG_LABELS
    with (folder / "manifest.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["path", "subject", "sex", "eye", "iris_x", "iris_y", "iris_r"])
        for image in range(count):
            subject = image // IMAGES_A_SUBJECT
            frame, eye = drawings[subject % DRAWINGS]
            top, left = rng.integers(size[::-1])
            down, right = rng.integers(-8, 9, 2)
            noisy = cv2.add(
                np.roll(frame, (down, right), (0, 1)), noise[top : top + size[1], left : left + size[0]]
            )
            cv2.putText(
                noisy, str(image), (0, 12), cv2.FONT_HERSHEY_PLAIN, 1, 255
            )  # so that no two are alike
            cv2.imwrite(str(folder / f"{image}.jpg"), noisy)
            sex = "female" if subject % 2 != flipped[subject] else "male"
            side = "left" if image % 2 else "right"
            rows.writerow(
                [f"{image}.jpg", f"s{subject}", sex, side, eye.iris.x + right, eye.iris.y + down, eye.iris.r]
            )
    return folder / "manifest.csv"


def timed(label, *arguments):
    """Prints a row under `HEADER`, and returns the wall time and the memory."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "irisedge", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{label} failed")
    wall, megabytes = time.perf_counter() - start, usage.ru_maxrss / 1024
    print(f"{label:48}{wall:8.1f}{usage.ru_utime + usage.ru_stime:8.1f}{megabytes:9.0f}", flush=True)
    return wall, megabytes
