import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import numpy_helper

from irisedge.core.errors import IrisEdgeError
from irisedge.model.graph import SCORE, Graph, pattern
from irisedge.model.predictor import model_bytes
from irisedge_training.bsif.codes import NUMPY_MODES, encode
from irisedge_training.bsif.filters import SIZES, quantize
from irisedge_training.bsif.spec import FeatureSpec
from irisedge_training.classifiers.linear import LinearHead
from irisedge_training.export.code_graph import banks_in
from irisedge_training.export.model_file import build_graph, quantization_error
from irisedge_training.recipe import Recipe

BORDERS = st.sampled_from(list(NUMPY_MODES))
VIEWS = st.sampled_from(SIZES).flatmap(
    lambda size: st.builds(
        FeatureSpec,
        scale=st.floats(0.05, 0.12),
        size=st.just(size),
        bits=st.integers(5, 8 if size == 3 else 12),
        padding=st.tuples(BORDERS, BORDERS),
        features=st.sampled_from(["blocks", "histogram"]),
        block=st.integers(5, 20),
        threshold=st.sampled_from([0, 0.3, 2.5]),
    )
)


def exported(view, weights=None):
    rng = np.random.default_rng(view.size)
    bank = quantize(rng.normal(size=(view.bits, view.size, view.size)))
    weights = rng.normal(size=view.pooling.width) if weights is None else weights
    return build_graph(Recipe(name="test", views=[view]), [bank], LinearHead(weights, 0.0)), bank, weights


def features_of(view, bank, inputs):
    return view.pooling.features(
        encode(inputs[view.crop.name], bank, view.padding, view.threshold)[None], np.arange(1)
    )[0]


@settings(max_examples=60)
@given(VIEWS)
def test_the_graph_sums_exactly_the_table_entries_of_the_training_codes(view):
    pooling = view.pooling
    table = np.random.default_rng(0).integers(-127, 128, pooling.width)
    table[0] = 2**15 - 1
    # Weights for which the table is these integers, so that one wrong bit of one pixel shows.
    model, bank, _ = exported(view, table / pooling.table(np.ones(pooling.width)).ravel())
    inputs = pattern([view.crop], view.bits)
    y, x = np.indices(view.crop.shape) // pooling.cell
    entries = table.reshape(y.max() + 1, x.max() + 1, -1)[
        y, x, encode(inputs[view.crop.name], bank, view.padding, view.threshold)
    ]
    assert Graph(model.SerializeToString()).run(inputs, SCORE) == pytest.approx(
        entries.sum(), abs=0.1, rel=2e-7
    )
    assert np.array_equal(banks_in(model)[0], bank)


@pytest.mark.parametrize("features", ["blocks", "soft-blocks", "histogram", "code-image"])
@pytest.mark.parametrize("root", [False, True])
def test_export_passes_a_true_graph_and_fails_one_that_disagrees(features, root):
    view = FeatureSpec(scale=0.15, size=5, bits=7, features=features, block=11, root=root)
    model, bank, weights = exported(view)
    inputs = [pattern([view.crop], number) for number in range(12)]
    scores = np.array([features_of(view, bank, one) @ weights for one in inputs])
    assert quantization_error(model, inputs, scores) < 0.002
    scores[3] += 0.1 * scores.std()
    with pytest.raises(IrisEdgeError, match="over the tolerance"):
        quantization_error(model, inputs, scores)


@pytest.mark.parametrize(
    "model", [onnx.load_from_string(model_bytes("starter")), exported(FeatureSpec(scale=0.1, bits=12))[0]]
)
def test_no_pair_of_integer_products_can_saturate_on_avx2(model):
    constants = {constant.name: numpy_helper.to_array(constant) for constant in model.graph.initializer}
    positions = {"QLinearConv": 3, "MatMulInteger": 1}
    weights = [
        constants[node.input[positions[node.op_type]]]
        for node in model.graph.node
        if node.op_type in positions
    ]
    assert len(weights) >= 3
    assert all(
        one.dtype == np.int8 and 2 * 255 * int(np.abs(one.astype(int)).max()) < 2**15 for one in weights
    )


def test_the_starter_is_valid_onnx_that_older_runtimes_load():
    model = onnx.load_from_string(model_bytes("starter"))
    onnx.checker.check_model(model, full_check=True)
    assert (model.ir_version, [(opset.domain, opset.version) for opset in model.opset_import]) == (
        10,
        [("", 18)],
    )
