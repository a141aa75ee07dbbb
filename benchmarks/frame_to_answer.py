"""From a frame to an answer through the Python API, on one thread, with the default model."""

from yardsticks import DATA, in_yardsticks, seconds, yardstick  # isort: skip

import statistics
import time

import cv2
import numpy as np

from irisedge import Predictor, read_image
from irisedge.cli.bench import COLD, TRACKED, stages
from irisedge.simulator import draw_empty_scene
from irisedge.sources.source import TimedFrame
from irisedge.visits.processor import VisitProcessor

CAPTURES = ("nist_2eyes_0.png", "nist_2eyes_1.png", "worldcoin_test.png")
SIZES = ((320, 240), (640, 480), (1280, 960), (2592, 1944))


def empty_scene_share(model):
    rng = np.random.default_rng(0)
    frames = [draw_empty_scene(rng) for _ in range(30)]
    processor, started = VisitProcessor(0.45, [model]), time.process_time()
    for number in range(300):
        time.sleep(1 / 30)  # caches go cold between frames, as on a kiosk
        processor.process_frame(TimedFrame(frames[number % 30], number / 30))
    return (time.process_time() - started) / 10


def main():
    model, unit = Predictor.load("starter"), yardstick()
    print(f"One yardstick: {1000 * statistics.median(seconds(unit) for _ in range(50)):.1f} ms")
    images = [read_image(DATA / "iris-cameras/images" / name) for name in CAPTURES]
    print(f"Yardsticks, slowest of {len(images)} real captures\n{'Frame':12}{'Cold':>8}{'Tracked':>9}")
    for width, height in SIZES:
        work = [
            stages(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA), model)
            for image in images
        ]
        cold, tracked = (max(in_yardsticks(one[stage]) for one in work) for stage in (COLD, TRACKED))
        print(f"{f'{width}x{height}':12}{cold:8.3f}{tracked:9.3f}")
    for stage, work in stages(images[0], model).items():
        print(f"640x480, {stage:28}{in_yardsticks(work):6.3f}")
    print(f"An empty 640x480 scene at 30 frames a second: {empty_scene_share(model):.1%} of a core")


if __name__ == "__main__":
    main()
