"""An exported model on a manifest, through the same calls that a kiosk makes."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from irisedge.core.errors import IrisEdgeError
from irisedge.core.terms import Reason
from irisedge.model.prediction import Prediction
from irisedge.model.predictor import Predictor
from irisedge.sources.manifest import Row
from irisedge.vision.finder import Detections, eye_at
from irisedge.vision.located import LocatedFrame
from irisedge_training.dataset.labels import Labels
from irisedge_training.dataset.observe import digest_of, locate_row, read_row
from irisedge_training.evaluation.outcomes import Outcomes
from irisedge_training.parallel import parallel_map

GIVEN = "with the manifest's circles"


class _RowPredictions(NamedTuple):
    located: Prediction
    given: Prediction  # with the manifest's circles, where it has them
    digest: str
    error: str | None = None


@dataclass(frozen=True)
class Evaluation:
    """An exported model's outcomes on a manifest."""

    located: Outcomes
    compared: dict[str, Outcomes]  # the same with the manifest's circles, if it has any
    reasons: dict[str, int]  # why images were undetermined, end to end
    errors: list[str]
    trained_on_these: bool


def evaluate(predictor: Predictor, labels: Labels) -> Evaluation:
    answers = list(parallel_map(partial(_answer, predictor), labels.rows, "Predicting"))
    digests = [answer.digest for answer in answers]
    labels.refuse_duplicates(digests)
    reasons = Counter(answer.located.reason.value for answer in answers if answer.located.reason)
    has_circles = any(row.iris for row in labels.rows)
    return Evaluation(
        located=_outcomes([answer.located for answer in answers]),
        compared={GIVEN: _outcomes([answer.given for answer in answers])} if has_circles else {},
        reasons=dict(reasons.most_common()),
        errors=[answer.error for answer in answers if answer.error],
        trained_on_these=predictor.card.was_fitted_on(labels.population(labels.all_images, digests)),
    )


def _answer(predictor: Predictor, row: Row) -> _RowPredictions:
    try:
        frame = read_row(row)
    except IrisEdgeError as error:
        unreadable = Prediction("undetermined", None, Reason.UNREADABLE)
        return _RowPredictions(unreadable, unreadable, "", str(error))
    located = given = predictor.decide([predictor.score(locate_row(frame, row))])
    if row.iris:
        with_circles = LocatedFrame(frame, Detections([eye_at(frame, row.iris, row.pupil)]))
        given = predictor.decide([predictor.score(with_circles)])
    return _RowPredictions(located, given, digest_of(frame))


def _outcomes(predictions: list[Prediction]) -> Outcomes:
    images = np.arange(len(predictions))
    probability = np.array([prediction.probability_female for prediction in predictions], float)
    answered = np.array([prediction.sex != "undetermined" for prediction in predictions])
    return Outcomes(images, np.zeros_like(images), probability, answered)
