"""Tiny models, each of which misbehaves in one way."""

import functools

import numpy as np
from onnx import helper, parser

from irisedge.model.card import METADATA_KEY
from irisedge.model.gates import QualityLimits
from irisedge.model.graph import LOG_ODDS, pattern
from irisedge.model.predictor import Predictor
from irisedge.vision.crop import Crop

CROP = Crop(scale=0.125)
CARD = Predictor.load("starter").card.model_copy(update={"inputs": (CROP,), "limits": QualityLimits()})
REFUSES_ALL = {"limits": QualityLimits(min_iris_radius=500)}
PATTERN_SUM = int(pattern([CROP], 0)[CROP.name].sum())

# `odd` is 0 on the known-answer pattern and 1 on any eye, and keeps onnxruntime from folding the fault away.
LOOP = """
    turns = Constant<value = int64 {{{}}}>()
    total = Add(turns, odd)
    go = Constant<value = bool {{1}}>()
    start = Cast<to = 1>(odd)
    extra = Loop(total, go, start) <body = turn (int64 i, bool going, float x) => (bool on, float y) {{
        on = Identity(going)
        y = Mul(x, x)
    }}>
"""
FAULTS = {
    None: "extra = Cast<to = 1>(odd)",
    "slow": LOOP.format(20_000),
    "endless": LOOP.format(10**15),
    "hangs_on_eyes": LOOP.format(10**15).replace("Add(turns, odd)", "Mul(turns, odd)"),
    "sees_men": "one = Cast<to = 1>(odd)  down = Constant<value = float {-4}>()  extra = Mul(one, down)",
    "raises_on_eyes": "table = Constant<value = float[1] {0}>()  extra = Gather(table, odd)",
    "greedy": """
        gigabyte = Constant<value = int64[1] {268435456}>()
        shape = Add(gigabyte, odd)
        zeros = ConstantOfShape(shape)
        extra = ReduceSum<keepdims = 0>(zeros)
    """,
}


@functools.cache
def rigged(name, fault=None, size=0, **card_fields):
    """A model file of at least `size` bytes. With no fault, it calls every eye female."""
    rows, columns = CROP.shape
    model = parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 18]>
        rigged (uint8[{rows}, {columns}] crop) => (float {LOG_ODDS}) {{
            wide = Cast<to = 7>(crop)
            sum = ReduceSum<keepdims = 0>(wide)
            known = Constant<value = int64 {{{PATTERN_SUM}}}>()
            same = Equal(sum, known)
            differs = Not(same)
            odd = Cast<to = 7>(differs)
            {FAULTS[fault]}
            two = Constant<value = float {{2}}>()
            {LOG_ODDS} = Add(two, extra)
        }}
    """)
    model.graph.input[0].name = model.graph.node[0].input[0] = CROP.name
    model.doc_string = np.random.default_rng(list(name.encode())).bytes(size // 2).hex()
    fields = {"name": name, "known_answers": (2.0,), **card_fields}
    helper.set_model_props(model, {METADATA_KEY: CARD.model_copy(update=fields).model_dump_json()})
    return model.SerializeToString()
