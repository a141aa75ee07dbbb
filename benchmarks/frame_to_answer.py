"""From a frame to an answer through the Python API, on one thread, with the default model."""

from baseline import describe_baseline, heading, time_each  # isort: skip

import time

import cv2
import numpy as np

from irisedge import Predictor
from irisedge.cli.bench import COLD, TRACKED, stages_over
from irisedge.simulator import draw_empty_scene
from irisedge.sources.source import TimedFrame
from irisedge.visits.processor import VisitProcessor
from real_images import iris_camera_frames

SIZES = ((320, 240), (640, 480), (1280, 960), (2592, 1944))


def empty_scene_share(model):
    """The share of a core that ten seconds of an empty scene take, at 30 frames a second."""
    rng = np.random.default_rng(0)
    frames = [draw_empty_scene(rng) for _ in range(30)]
    processor, started = VisitProcessor(0.45, [model]), time.process_time()
    for number in range(300):
        time.sleep(1 / 30)  # caches go cold between frames, as on a kiosk
        processor.process_frame(TimedFrame(frames[number % 30], number / 30))
    return (time.process_time() - started) / 10


def main():
    model, images = Predictor.load("starter"), iris_camera_frames()
    print(describe_baseline())
    print(f"{f'Median of {len(images)}':12}{heading('cold')}  {heading('tracked')}")
    for size in SIZES:
        work = stages_over([cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in images], model)
        print(f"{f'{size[0]}x{size[1]}':12}{time_each(work[COLD])}    {time_each(work[TRACKED])}")
    for stage, works in stages_over(images, model).items():
        print(f"640x480, {stage:28}{time_each(works)}")
    print(f"An empty 640x480 scene at 30 frames a second: {empty_scene_share(model):.1%} of a core")


if __name__ == "__main__":
    main()
