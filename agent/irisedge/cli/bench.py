"""Each stage of the agent's work, as something that can be timed."""

import itertools
import statistics
import time
from collections.abc import Callable

import cv2
import numpy as np

from irisedge.core.errors import IrisEdgeError
from irisedge.core.geometry import Frame
from irisedge.model.predictor import Predictor
from irisedge.simulator import draw_empty_scene, draw_eye, random_person
from irisedge.sources.decode import decode
from irisedge.vision.finder import follow, search
from irisedge.vision.located import LocatedFrame
from irisedge.vision.quality import measure

Work = Callable[[], object]
COLD, TRACKED = "frame to answer, cold", "frame to answer, tracked"


def drawn_frame(size: tuple[int, int] = (640, 480), seed: int = 0) -> Frame:
    rng = np.random.default_rng(seed)
    return draw_eye(random_person(rng), rng, size=size)[0]


def stages(frame: Frame, model: Predictor) -> dict[str, Work]:
    if (answer := model.predict(frame)).probability_female is None:
        raise IrisEdgeError(
            f"the model does not run on this frame ({answer.reason}); give another with --image"
        )
    eyes = search(frame).eyes
    inputs = model.inputs(frame, eyes[0])
    jpeg = cv2.imencode(".jpg", frame)[1].tobytes()
    empty = draw_empty_scene(np.random.default_rng(0), (frame.shape[1], frame.shape[0]))
    return {
        "decode a JPEG": lambda: decode(jpeg),
        "search an empty scene": lambda: search(empty),
        "find the eye": lambda: search(frame),
        "track the eye": lambda: follow(frame, eyes),
        "quality": lambda: measure(frame, eyes[0]),
        "crop": lambda: model.inputs(frame, eyes[0]),
        "graph": lambda: model.run(inputs),
        COLD: lambda: model.predict(frame),
        TRACKED: lambda: model.decide([model.score(LocatedFrame(frame, follow(frame, eyes)))]),
    }


def median_and_worst_ms(work: Work, seconds: float) -> tuple[float, float]:
    """The median and the 99th percentile."""
    work()
    marks = [time.perf_counter()]
    while len(marks) < 4 or marks[-1] - marks[0] < seconds:
        work()
        marks.append(time.perf_counter())
    times_ms = [1000 * (end - start) for start, end in itertools.pairwise(marks)]
    return statistics.median(times_ms), float(np.percentile(times_ms, 99))
