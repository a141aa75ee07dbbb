"""From frames to an answer: `locate_eyes`, `score`, `decide`. Every command that answers takes this path."""

import hashlib
import math
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from numpy.typing import NDArray

from irisedge.core.errors import IrisEdgeError
from irisedge.core.files import read_limited
from irisedge.core.geometry import Eye, Frame
from irisedge.core.limits import MEGABYTE, MODEL_BYTES
from irisedge.core.terms import Reason, Sex
from irisedge.model.card import STARTER, Card
from irisedge.model.fusion import fuse, probability
from irisedge.model.gates import absence
from irisedge.model.graph import EYE_SCORE, LOG_ODDS, PROBABILITY, Graph, Inputs, pattern
from irisedge.model.prediction import EyeScore, FrameScore, Prediction
from irisedge.vision.crop import cut
from irisedge.vision.located import EyeView, LocatedFrame, locate_eyes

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
        return self.decide([self.score(locate_eyes(image)) for image in images])

    def score(self, located: LocatedFrame) -> FrameScore:
        """Run the graph on each eye of the frame that passes this model's gates."""
        eyes = zip(located.detections.eyes, located.views, strict=True)
        scores = [self._score_eye(located.frame, eye, view) for eye, view in eyes]
        return FrameScore(scores, located.detections.closed)

    def decide(self, frames: Sequence[FrameScore]) -> Prediction:
        """One answer from any number of frames of one person."""
        eyes = [eye for frame in frames for eye in frame.eyes]
        ranked = sorted(eyes, key=lambda eye: eye.view.quality.score, reverse=True)
        if not ranked:
            return Prediction("undetermined", None, absence(any(frame.closed for frame in frames)))
        probabilities = [eye.probability_female for eye in ranked if eye.probability_female is not None]
        if not probabilities:
            [(reason, _)] = Counter(eye.reason for eye in ranked).most_common(1)
            return _prediction("undetermined", None, next(eye for eye in ranked if eye.reason == reason))
        best = next(eye for eye in ranked if eye.probability_female is not None)
        female = round(fuse(probabilities), 4)
        if max(female, 1 - female) < self.card.calibration.least_confidence:
            return _prediction("undetermined", female, best, Reason.LOW_CONFIDENCE)
        return _prediction("female" if female > 0.5 else "male", female, best)

    def inputs(self, frame: Frame, eye: Eye) -> Inputs:
        """The crops that the graph takes, by name."""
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

    def _score_eye(self, frame: Frame, eye: Eye, view: EyeView) -> EyeScore:
        if reason := self.card.gates.refusal(view):
            return EyeScore(view, reason)
        inputs = self.inputs(frame, eye)
        if EYE_SCORE not in self._graph.outputs:
            return EyeScore(view, None, probability(self.run(inputs)))
        female, eye_score = self._graph.run_for(inputs, [PROBABILITY, EYE_SCORE])
        return EyeScore(view, Reason.UNFAMILIAR) if eye_score < 0 else EyeScore(view, None, female)


def _prediction(sex: Sex, female: float | None, best: EyeScore, reason: Reason | None = None) -> Prediction:
    view = best.view
    return Prediction(sex, female, reason or best.reason, view.iris, view.pupil, view.quality)
