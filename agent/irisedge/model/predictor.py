"""From a frame to an answer. The agent, `predict` and `evaluate` all go through here."""

import hashlib
import math
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from numpy.typing import NDArray

from irisedge.answers import Reason, Sex
from irisedge.errors import IrisEdgeError
from irisedge.files import read_limited
from irisedge.limits import MEGABYTE, MODEL_BYTES
from irisedge.model.answer import Prediction, Reading
from irisedge.model.card import Card
from irisedge.model.fusion import fuse, probability
from irisedge.model.graph import LOG_ODDS, Graph, Inputs, pattern
from irisedge.vision.crop import cut, fits
from irisedge.vision.finder import search
from irisedge.vision.geometry import Eye, Frame
from irisedge.vision.grey import to_grey
from irisedge.vision.quality import Quality, QualityLimits, measure, refusal

__all__ = ["STARTER", "Prediction", "Predictor", "Reading", "model_bytes"]

STARTER = "starter"
STARTER_PATH = Path(__file__).with_name("starter.onnx")
# In log-odds. The integer stages are exact everywhere; this allows for another CPU's float rounding.
KNOWN_ANSWER_TOLERANCE = 0.02


def model_bytes(model: str | os.PathLike[str]) -> bytes:
    return read_limited(STARTER_PATH if os.fspath(model) == STARTER else Path(model), MODEL_BYTES)


class Predictor:
    """One loaded model. It keeps nothing between calls, so threads may share it."""

    def __init__(self, model_id: str, card: Card, graph: Graph) -> None:
        self.id, self.card, self._graph = model_id, card, graph

    @classmethod
    def load(cls, model: str | os.PathLike[str]) -> Self:
        """`model` is a file, or "starter" for the bundled one."""
        data = model_bytes(model)
        try:
            predictor = cls.from_bytes(data)
            predictor.check_known_answers()
        except IrisEdgeError as error:
            raise IrisEdgeError(f"{os.fspath(model)}: {error}") from error
        return predictor

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Loads exactly these bytes, with no file beside them, and does not yet run the graph."""
        if len(data) > MODEL_BYTES:
            raise IrisEdgeError(
                f"{len(data):,} bytes is over the model limit of {MODEL_BYTES / MEGABYTE:g} MB"
            )
        graph = Graph(data)
        card = Card.from_metadata(graph.metadata)
        graph.check_inputs(card.inputs)
        return cls(hashlib.sha256(data).hexdigest(), card, graph)

    def predict(self, image: NDArray[Any]) -> Prediction:
        """`image` is grey, BGR or BGRA, of 8 or 16 bits. If it shows both eyes, they are fused."""
        return self.predict_together([image])

    def predict_together(self, images: Iterable[NDArray[Any]]) -> Prediction:
        """One answer from several images of one person, such as the left and right eye of a capture."""
        readings: list[Reading] = []
        closed = False
        for frame in map(to_grey, images):
            sighting = search(frame)
            closed |= sighting.closed
            readings += (self.assess(frame, eye) for eye in sighting.eyes)
        if closed and not readings:
            return Prediction("undetermined", None, Reason.EYE_CLOSED)
        return self.decide(readings)

    def assess(self, frame: Frame, eye: Eye) -> Reading:
        quality = measure(frame, eye)
        reason = refusal_by(self.card.limits, self.card.takes_masked, quality)
        if reason is None and not fits(frame, eye.iris, self.card.inputs):
            reason = Reason.OUT_OF_FRAME
        if reason:
            return Reading(eye, quality, reason, None)
        return Reading(eye, quality, None, probability(self.run(self.inputs(frame, eye))))

    def decide(self, readings: Iterable[Reading]) -> Prediction:
        """One answer from any number of views of one person's eyes."""
        ranked = sorted(readings, key=lambda reading: reading.quality.score, reverse=True)
        if not ranked:
            return Prediction("undetermined", None, Reason.NO_EYE)
        probabilities = [one.probability_female for one in ranked if one.probability_female is not None]
        if not probabilities:
            [(reason, _)] = Counter(reading.reason for reading in ranked).most_common(1)
            return _prediction("undetermined", None, next(one for one in ranked if one.reason == reason))

        best = next(one for one in ranked if one.probability_female is not None)
        female = round(fuse(probabilities), 4)
        if max(female, 1 - female) < self.card.calibration.least_confidence:
            return _prediction("undetermined", female, best, Reason.LOW_CONFIDENCE)
        return _prediction("female" if female > 0.5 else "male", female, best)

    def inputs(self, frame: Frame, eye: Eye) -> Inputs:
        crops = self.card.inputs
        return {crop.name: pixels for crop, pixels in zip(crops, cut(frame, eye, crops), strict=True)}

    def sample_inputs(self) -> Inputs:
        return pattern(self.card.inputs, 0)

    def run(self, inputs: Inputs, output: str = LOG_ODDS) -> float:
        """The bare graph, with no quality limits."""
        return self._graph.run(inputs, output)

    def check_known_answers(self) -> None:
        """Shows that this host computes what the training host did."""
        for number, expected in enumerate(self.card.known_answers):
            answer = self.run(pattern(self.card.inputs, number))
            if not math.isclose(answer, expected, rel_tol=1e-3, abs_tol=KNOWN_ANSWER_TOLERANCE):
                raise IrisEdgeError(
                    f"known answer {number} is {answer:.3f} on this host, but {expected:.3f} in the card: "
                    "the model is damaged, or this onnxruntime computes it wrongly"
                )


def refusal_by(limits: QualityLimits, takes_masked: bool, quality: Quality) -> Reason | None:
    return Reason.MASKED_IMAGE if quality.masked and not takes_masked else refusal(quality, limits)


def _prediction(sex: Sex, female: float | None, view: Reading, reason: Reason | None = None) -> Prediction:
    return Prediction(sex, female, reason or view.reason, view.eye.iris, view.eye.pupil, view.quality)
