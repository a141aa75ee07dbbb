"""Each stage of the agent's work, as something that can be timed."""

import itertools
import statistics
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from irisedge.core.errors import IrisEdgeError
from irisedge.core.geometry import Frame
from irisedge.model.predictor import Predictor
from irisedge.simulator import draw_empty_scene, draw_eye, random_person
from irisedge.sources.decode import decode
from irisedge.sources.images import image_files, read_image
from irisedge.vision.finder import follow, search
from irisedge.vision.located import LocatedFrame
from irisedge.vision.quality import measure

Work = Callable[[], object]
FRAMES = 16
COLD, TRACKED = "frame to answer, cold", "frame to answer, tracked"


def drawn_frame(size: tuple[int, int] = (640, 480), seed: int = 0) -> Frame:
    rng = np.random.default_rng(seed)
    return draw_eye(random_person(rng), rng, size=size)[0]


def frames_to_time(path: Path | None) -> list[Frame]:
    """Different frames, since one that is repeated stays in the cache and hides the slower searches."""
    if path is None:
        return [drawn_frame(seed=seed) for seed in range(FRAMES)]
    if path.is_dir():
        return [read_image(file) for file in itertools.islice(image_files(path), FRAMES)]
    frame = read_image(path)
    step = max(1, min(frame.shape) // 150)
    return [np.roll(frame, (step * (n % 4), step * (n // 4)), axis=(0, 1)) for n in range(FRAMES)]


def stages(frame: Frame, model: Predictor) -> dict[str, Work]:
    """The work on one frame, which must show an eye."""
    eyes = search(frame).eyes
    inputs = model.inputs(frame, eyes[0])
    jpeg = cv2.imencode(".jpg", frame)[1].tobytes()
    empty = empty_scene((frame.shape[1], frame.shape[0]))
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


@cache
def empty_scene(size: tuple[int, int]) -> Frame:
    return draw_empty_scene(np.random.default_rng(0), size)


def stages_over(frames: Sequence[Frame], model: Predictor) -> dict[str, list[Work]]:
    """Each stage's work on each of the frames that the model scores."""
    answers = [model.predict(frame) for frame in frames]
    scored = [
        frame for frame, answer in zip(frames, answers, strict=True) if answer.probability_female is not None
    ]
    if not scored:
        reasons = ", ".join(sorted({str(answer.reason) for answer in answers})) or "no images"
        raise IrisEdgeError(f"the model runs on none of these frames ({reasons}); give others with --image")
    each = [stages(frame, model) for frame in scored]
    return {stage: [one[stage] for one in each] for stage in each[0]}


def median_and_worst_ms(works: Sequence[Work], seconds: float) -> tuple[float, float]:
    """The median and the 99th percentile, taking the works in turn for `seconds`, and each at least once."""
    works[-1]()
    marks, turns = [time.perf_counter()], itertools.cycle(works)
    while len(marks) <= max(3, len(works)) or marks[-1] - marks[0] < seconds:
        next(turns)()
        marks.append(time.perf_counter())
    times_ms = [1000 * (end - start) for start, end in itertools.pairwise(marks)]
    return statistics.median(times_ms), float(np.percentile(times_ms, 99))
