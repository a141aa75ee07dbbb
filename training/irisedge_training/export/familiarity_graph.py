"""Graph nodes for `classifiers.familiarity`, and for the doubt that novelty brings."""

import numpy as np

from irisedge.model.graph import EYE_SCORE, NOVELTY
from irisedge_training.bsif.pooling import Pooling
from irisedge_training.classifiers.familiarity import FamiliarityHead
from irisedge_training.evaluation.calibration import DOUBT_RATE, DOUBT_START, MAX_DOUBT
from irisedge_training.export.builder import GraphBuilder
from irisedge_training.export.feature_graph import view_features, weighted_sums

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)


def build_familiarity(graph: GraphBuilder, pooling: Pooling, codes: str, head: FamiliarityHead) -> None:
    """Add the outputs `eye_score` and `novelty`."""
    features, codes_count = view_features(graph, codes, pooling), 1 << pooling.bits
    graph.op(
        "Add",
        weighted_sums(graph, features, head.weights[None]),
        np.float32(head.bias),
        name=EYE_SCORE,
    )

    blocks = pooling.width // codes_count
    squares = graph.reshape(graph.op("Mul", features, features), blocks, codes_count)
    histogram = graph.op("Sqrt", graph.op("MatMul", np.full(blocks, 1 / blocks, np.float32), squares))
    scores = graph.op("Div", graph.op("Sub", histogram, head.statistics.mean), head.statistics.deviation)
    graph.op(
        "Log", graph.op("Add", graph.op("ReduceMean", graph.op("Mul", scores, scores)), ONE), name=NOVELTY
    )


def with_doubt(graph: GraphBuilder, probability: str) -> str:
    """As `calibration.probabilities`. The two named constants are set with the rest of the calibration."""
    typical, spread = graph.constant(ZERO, "typical"), graph.constant(ONE, "spread")
    standard = graph.op("Div", graph.op("Sub", NOVELTY, typical), spread)
    excess = graph.op("Relu", graph.op("Sub", standard, np.float32(DOUBT_START)))
    trust = graph.op("Exp", graph.op("Mul", excess, np.float32(-DOUBT_RATE)))
    doubt = graph.op("Mul", graph.op("Sub", ONE, trust), np.float32(MAX_DOUBT))
    return graph.op("Add", probability, graph.op("Mul", doubt, graph.op("Sub", HALF, probability)))
