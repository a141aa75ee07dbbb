"""The whole graph, from crops to probability, and the card that goes with it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from irisedge.core.errors import IrisEdgeError
from irisedge.core.files import write_atomically
from irisedge.model.card import METADATA_KEY, Calibration, Card
from irisedge.model.graph import EYE_SCORE, LOG_ODDS, NOVELTY, PROBABILITY, SCORE, Graph, Inputs, pattern
from irisedge.model.predictor import Predictor
from irisedge_training.arrays import Scores
from irisedge_training.bsif.filters import IntegerBank
from irisedge_training.classifiers.familiarity import FamiliarityHead
from irisedge_training.export.builder import GraphBuilder
from irisedge_training.export.code_graph import code_graph
from irisedge_training.export.familiarity_graph import build_familiarity, with_doubt
from irisedge_training.export.heads import build_head
from irisedge_training.recipe import Recipe

KNOWN_ANSWERS = 4
# The most that the graph's score may differ from the classifier's, in standard deviations of the scores.
TOLERANCE = 0.02


def build_graph(
    recipe: Recipe, banks: Sequence[IntegerBank], head: object, familiarity: FamiliarityHead | None = None
) -> onnx.ModelProto:
    """Uncalibrated, and with no card, until it is given to `attach_card`."""
    graph = GraphBuilder()
    views = [
        (view.pooling, code_graph(graph, view.crop.name, view.crop.shape, bank, view.padding, view.threshold))
        for view, bank in zip(recipe.views, banks, strict=True)
    ]
    graph.op("Reshape", build_head(graph, views, head), [1], name=SCORE)
    slope, offset = graph.constant(np.float32(1), "slope"), graph.constant(np.float32(0), "offset")
    graph.op("Add", graph.op("Mul", SCORE, slope), offset, name=LOG_ODDS)
    probability, outputs = graph.op("Sigmoid", LOG_ODDS), [PROBABILITY, LOG_ODDS, SCORE]
    if familiarity and recipe.familiarity_view is not None:
        build_familiarity(graph, *views[recipe.familiarity_view], familiarity)
        probability, outputs = with_doubt(graph, probability), [*outputs, NOVELTY, EYE_SCORE]
    graph.op("Identity", probability, name=PROBABILITY)
    return graph.model({crop.name: crop.shape for crop in recipe.inputs}, outputs)


def quantization_error(model: onnx.ModelProto, inputs: Sequence[Inputs], expected: Scores) -> float:
    graph = Graph(model.SerializeToString())
    scores = np.array([graph.run(one, SCORE) for one in inputs])
    error = float(np.abs(scores - expected).max() / max(expected.std(), 1e-3))
    if error > TOLERANCE:
        raise IrisEdgeError(
            f"the exported graph differs from the fitted classifier by {error:.3f} standard deviations of "
            f"the score, over the tolerance of {TOLERANCE}; no model was written"
        )
    return round(error, 5)


def attach_card(model: onnx.ModelProto, card: Card) -> bytes:
    """The graph with the card's calibration, and the card with the graph's known answers."""
    _set_calibration(model, card.calibration)
    graph = Graph(model.SerializeToString())
    answers = tuple(round(graph.run(pattern(card.inputs, number)), 4) for number in range(KNOWN_ANSWERS))
    card = card.model_copy(update={"known_answers": answers})
    onnx.helper.set_model_props(model, {METADATA_KEY: card.model_dump_json()})
    return bytes(model.SerializeToString())


def write_model(path: Path, data: bytes) -> Predictor:
    """Only what a kiosk would load is written."""
    try:
        predictor = Predictor.from_bytes(data)
    except IrisEdgeError as error:
        raise IrisEdgeError(f"{path}: not written: {error}") from error
    write_atomically(path, data)
    return predictor


def _set_calibration(model: onnx.ModelProto, calibration: Calibration) -> None:
    values = {"slope": calibration.slope, "offset": calibration.offset} | dict(calibration.novelty or {})
    for constant in model.graph.initializer:
        if constant.name in values:
            value = np.array(values[constant.name], np.float32)
            constant.CopyFrom(numpy_helper.from_array(value, constant.name))
