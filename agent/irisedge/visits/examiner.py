"""Takes frames and captures through the localizer, the model and the visit logic."""

import logging
from collections import Counter

from irisedge.answers import Reason
from irisedge.logs import Unrepeated
from irisedge.model.answer import Prediction, Reading
from irisedge.model.predictor import Predictor
from irisedge.sources.source import Capture, Shot
from irisedge.vision.finder import Sighting, search
from irisedge.vision.geometry import Frame
from irisedge.vision.quality import measure
from irisedge.visits.lookout import Lookout
from irisedge.visits.visit import Answer, Visits, is_scored

log = logging.getLogger(__name__)


class Examiner:
    def __init__(self, leave_s: float) -> None:
        self.rejections: Counter[Reason] = Counter()
        self.visits = Visits(leave_s)
        self._leave_s, self._lookout = leave_s, Lookout(leave_s)
        self._warn = Unrepeated(log)

    def shot(self, shot: Shot, predictor: Predictor) -> Answer | None:
        broken_off = self.visits.advance(shot.time, predictor.decide)
        sighting = self._lookout.see(shot.frame, shot.time)
        if sighting is None:
            return broken_off
        if sighting.eyes:
            readings = [] if self.visits.answered else self._assess(shot.frame, sighting, predictor)
            answer = self.visits.eye_seen(readings, predictor.decide)
        else:
            answer = self.visits.no_eye(sighting.closed, predictor.decide)
        return broken_off or answer  # never both: a new visit is not firm at its first frame

    def capture(self, capture: Capture, predictor: Predictor) -> Answer:
        sightings = [search(frame) for frame in capture.frames]
        frames = [self._assess(*seen, predictor) for seen in zip(capture.frames, sightings, strict=True)]
        if any(frames):
            prediction = predictor.decide(reading for readings in frames for reading in readings)
            return Answer(prediction, sum(map(is_scored, frames)))
        absence = Reason.EYE_CLOSED if any(sighting.closed for sighting in sightings) else Reason.NO_EYE
        reason = absence if sightings else Reason.UNREADABLE
        self.rejections[reason] += 1
        return Answer(Prediction("undetermined", None, reason), 0)

    def end(self, predictor: Predictor) -> Answer | None:
        self._lookout = Lookout(self._leave_s)
        return self.visits.end(predictor.decide)

    def _assess(self, frame: Frame, sighting: Sighting, predictor: Predictor) -> list[Reading]:
        readings = []
        for eye in sighting.eyes:
            try:
                readings.append(predictor.assess(frame, eye))
            except Exception as error:  # this must end a pushed model's probation, not the agent
                self._warn(f"the model failed on a frame: {type(error).__name__}")
                readings.append(Reading(eye, measure(frame, eye), Reason.MODEL_ERROR, None))
        self.rejections.update(reading.reason for reading in readings if reading.reason)
        return readings
