"""Scripted visits by real eyes, beside a poster, through the real agent."""

import bisect
import itertools
import time
from collections import Counter
from datetime import datetime

import cv2
import numpy as np

from irisedge import locate, read_image
from irisedge.sources.manifest import read_manifest
from support.broker import Broker, Subscriber
from support.films import png
from support.kiosk import Kiosk
from support.rtsp import RtspCamera

FPS = 15
WIDTH, HEIGHT, POSTER_WIDTH = 560, 256, 160
STREAM_FAULTS = (
    "none",
    "blink",
    "loss",
    "hides poster",
    "reconnect",
    "blink",
    "stall",
    "none",
    "blink",
    "none",
)
FOLDER_FAULTS = ("none", "blink", "slow write", "none", "bad file", "none", "blink", "none", "kill", "none")


def real_eyes(manifest, rng):
    """Endless (image, iris) pairs, of the images in which an eye is found."""
    rows = read_manifest(manifest)
    for number in itertools.cycle(rng.permutation(len(rows))):
        image = read_image(rows[number].path)
        if iris := locate(image).iris:
            yield image, iris


def placed(eye, x, y, radius, size):
    image, iris = eye
    zoom = radius / iris.r
    to_scene = np.array([[zoom, 0, x - zoom * iris.x], [0, zoom, y - zoom * iris.y]])
    return cv2.warpAffine(image, to_scene, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def shut(eye):
    """The data has no blinks of these people, so the lid is painted."""
    image, iris = eye
    centre, closed = (round(iris.x), round(iris.y)), image.copy()
    skin = int(np.median(image[centre[1] + round(1.5 * iris.r) :]))
    cv2.ellipse(closed, centre, (round(2.4 * iris.r), round(1.2 * iris.r)), 0, 0, 360, skin, -1)
    cv2.ellipse(closed, centre, (round(2.2 * iris.r), round(0.6 * iris.r)), 0, 0, 180, skin // 3, 2)
    return cv2.GaussianBlur(closed, (0, 0), 1), iris


def stay(room, eye, seconds, rng, blinks=False, hides_poster=False):
    x, y, radius, phase = rng.uniform((330, 120, 28, 0), (390, 140, 38, 6))
    left, closed = 0 if hides_poster else POSTER_WIDTH, shut(eye)
    for number in range(round(seconds * FPS)):
        shown = closed if blinks and number in (6, 7, 8) else eye
        frame, sway = room.copy(), phase + number / 3
        frame[:, left:] = placed(shown, x + 14 * np.sin(sway), y + 8 * np.cos(sway), radius, (WIDTH, HEIGHT))[
            :, left:
        ]
        yield frame


def answers(subscriber):
    return list({message["id"]: message for message in subscriber.messages("prediction")}.values())


def over_rtsp(folder, manifest, visits, seed=0, pace=1.0):
    """The number of answers for each visit, and for the poster. `pace` stretches all times."""
    rng = np.random.default_rng(seed)
    eyes, room = real_eyes(manifest, rng), np.full((HEIGHT, WIDTH), 110, np.uint8)
    room[:, :POSTER_WIDTH] = placed(next(eyes), POSTER_WIDTH / 2, 128, 22, (POSTER_WIDTH, HEIGHT))
    arrivals = []
    with (
        Broker(folder / "broker") as broker,
        Subscriber(broker) as subscriber,
        RtspCamera(folder, room, FPS, keyframe_s=0.4) as camera,
        Kiosk(folder, broker, source=camera.url) as kiosk,
    ):
        subscriber.wait("health", camera="ok")
        time.sleep(2 * pace)
        for fault in itertools.islice(itertools.cycle(STREAM_FAULTS), visits):
            seconds = pace * (5 if fault in ("loss", "reconnect", "stall") else 1.2)
            frames = stay(room, next(eyes), seconds, rng, fault == "blink", fault == "hides poster")
            arrivals.append(time.time())
            camera.play(itertools.islice(frames, 6))
            camera.loss, camera.stalled = 0.03 * (fault == "loss"), fault == "stall"
            if fault == "reconnect":
                camera.disconnect()
            camera.play(itertools.islice(frames, round(2.5 * FPS)))
            camera.loss, camera.stalled = 0, False
            camera.play(itertools.chain(frames, [room] * round(pace * FPS)))
        kiosk.stop()
        subscriber.wait("status", state="stopped")
        times = [datetime.fromisoformat(message["time"]).timestamp() for message in answers(subscriber)]
    counts = Counter(bisect.bisect(arrivals, moment) for moment in times)
    return [counts[number + 1] for number in range(visits)], counts[0]


def through_folder(folder, manifest, visits, seed=0):
    """The number of answers for each capture of two files, and for no capture."""
    rng = np.random.default_rng(seed)
    eyes, captures = real_eyes(manifest, rng), folder / "captures"
    captures.mkdir()
    flags = {"source": captures, "watch": True, "pair_pattern": r"(?P<request>\d+)-(?P<eye>[LR])"}
    with (
        Broker(folder / "broker") as broker,
        Subscriber(broker) as subscriber,
        Kiosk(folder, broker, **flags) as kiosk,
    ):
        for number, fault in zip(range(visits), itertools.cycle(FOLDER_FAULTS)):
            eye = next(eyes)
            left, right = png(eye[0]), png((shut(eye) if fault == "blink" else eye)[0])
            (captures / f"{number}-L.png").write_bytes(left)
            if fault == "kill":
                kiosk.kill()
                kiosk.start()
            with (captures / f"{number}-R.png").open("wb", buffering=0) as file:
                file.write(right[:500])
                time.sleep(0.5 if fault == "slow write" else 0.05)
                file.write(b"" if fault == "bad file" else right[500:])
        subscriber.wait("health", camera="ok")
        deadline = time.monotonic() + 90
        while len(answers(subscriber)) < visits and time.monotonic() < deadline:
            time.sleep(0.1)
        time.sleep(1)
        kiosk.stop()
        counts = Counter(message["request"] for message in answers(subscriber))
    return [counts.pop(str(number), 0) for number in range(visits)], counts.total()
