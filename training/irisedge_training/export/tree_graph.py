"""Tree ensembles as ONNX graphs of one shape: `features` [1, n] in, `score` [1, 1] out, both float.

The score rises with `classes_[1]`. For the stump boosters it is `decision_function`, whose boundary is 0.
For AdaBoost, RUSBoost and the random forest it is that class's probability, whose boundary is 0.5.
"""

from copy import copy
from typing import Any

import numpy as np
import onnx
from imblearn.ensemble import RUSBoostClassifier
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import convert_sklearn, update_registered_converter
from skl2onnx.common.data_types import FloatTensorType
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes
from skl2onnx.operator_converters.ada_boost import convert_sklearn_ada_boost_classifier
from sklearn.base import BaseEstimator

from irisedge_training.classifiers import boosting
from irisedge_training.classifiers.boosting.base import BoostingError, StumpBooster, require_binary
from irisedge_training.export.builder import IR_VERSION, OPSET

OPSETS = {"": OPSET, "ai.onnx.ml": 3}


def score_graph(estimator: BaseEstimator, n_features: int) -> onnx.ModelProto:
    """The same estimator always gives the same bytes."""
    require_binary(estimator)
    if n_features != estimator.n_features_in_:
        raise BoostingError(
            f"{type(estimator).__name__} was fitted on {estimator.n_features_in_} features, not {n_features}"
        )
    is_ours = isinstance(estimator, StumpBooster)
    estimator = copy(estimator)
    estimator.classes_ = np.arange(2)  # the graph has no label, and skl2onnx fails on some kinds of them
    converted = convert_sklearn(
        estimator,
        initial_types=[("features", FloatTensorType([1, n_features]))],
        target_opset=OPSETS,
        options=None if is_ours else {id(estimator): {"zipmap": False}},
    ).graph
    nodes, constants = list(converted.node), list(converted.initializer)
    if not is_ours:
        constants.append(numpy_helper.from_array(np.array([1], np.int64), "second_class"))
        nodes.append(helper.make_node("Gather", ["probabilities", "second_class"], ["score"], axis=1))
    nodes, needed = _leading_to("score", nodes)
    graph = helper.make_graph(
        nodes,
        "score",
        list(converted.input),
        [helper.make_tensor_value_info("score", TensorProto.FLOAT, [1, 1])],
        [constant for constant in constants if constant.name in needed],
    )
    opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
    return helper.make_model(graph, ir_version=IR_VERSION, opset_imports=opsets)


def _leading_to(output: str, nodes: list[onnx.NodeProto]) -> tuple[list[onnx.NodeProto], set[str]]:
    """The nodes that the output depends on, and the names that they read. Drops the label's branch."""
    kept, needed = [], {output}
    for node in reversed(nodes):
        if needed.intersection(node.output):
            kept.append(node)
            needed.update(node.input)
    return kept[::-1], needed


def _declare_score(scope: Any, model: StumpBooster, inputs: list[Any], custom_parsers: Any = None) -> Any:
    operator = scope.declare_local_operator(type(model).__name__, model)
    operator.inputs = inputs
    operator.outputs.append(scope.declare_local_variable("score", FloatTensorType()))
    return operator.outputs


def _shape_score(operator: Any) -> None:
    operator.outputs[0].type = FloatTensorType([operator.inputs[0].get_first_dimension(), 1])


def _convert_stumps(scope: Any, operator: Any, container: Any) -> None:
    """One tree a stump: node 0 branches to leaf 1 (below) or leaf 2 (above)."""
    stumps = operator.raw_operator.stumps_
    count = len(stumps)
    container.add_node(
        "TreeEnsembleRegressor",
        operator.input_full_names,
        operator.output_full_names,
        name=scope.get_unique_operator_name("Stumps"),
        op_domain="ai.onnx.ml",
        op_version=OPSETS["ai.onnx.ml"],
        n_targets=1,
        nodes_treeids=np.repeat(range(count), 3).tolist(),
        nodes_nodeids=[0, 1, 2] * count,
        nodes_modes=["BRANCH_LEQ", "LEAF", "LEAF"] * count,
        nodes_featureids=[feature for stump in stumps for feature in (stump.feature, 0, 0)],
        nodes_values=[value for stump in stumps for value in (stump.threshold, 0.0, 0.0)],
        nodes_truenodeids=[1, 0, 0] * count,
        nodes_falsenodeids=[2, 0, 0] * count,
        target_treeids=np.repeat(range(count), 2).tolist(),
        target_nodeids=[1, 2] * count,
        target_ids=[0, 0] * count,
        target_weights=[leaf for stump in stumps for leaf in (stump.below, stump.above)],
    )


for _booster in (
    boosting.LogitBoost,
    boosting.GentleBoost,
    boosting.RobustBoost,
    boosting.LPBoost,
    boosting.TotalBoost,
):
    update_registered_converter(
        _booster, _booster.__name__, _shape_score, _convert_stumps, parser=_declare_score
    )

# RUSBoost differs from AdaBoost only in how it trains, so AdaBoost's converter serves.
update_registered_converter(
    RUSBoostClassifier,
    "RUSBoostClassifier",
    calculate_linear_classifier_output_shapes,
    convert_sklearn_ada_boost_classifier,
    options={"zipmap": [False, True], "nocl": [False, True], "raw_scores": [False, True]},
)
