"""A model's graph, running in onnxruntime on one thread."""

import math
import os
from collections.abc import Mapping, Sequence

import numpy as np
import onnxruntime

from irisedge.core.errors import IrisEdgeError
from irisedge.core.geometry import Frame
from irisedge.vision.crop import Crop
from irisedge.vision.networks import session_options

Inputs = Mapping[str, Frame]

SCORE, LOG_ODDS, PROBABILITY = "score", "log_odds", "probability_female"
NOVELTY, EYE_SCORE = "novelty", "eye_score"


class Graph:
    def __init__(self, data: bytes) -> None:
        options = session_options()
        options.log_severity_level = 4  # Its errors reach us as exceptions too.
        # It would otherwise look in the working folder for weights that the bytes only refer to.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        try:
            self._session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
            self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
            self.outputs = {put.name for put in self._session.get_outputs()}
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise IrisEdgeError(f"not an ONNX model that can be loaded ({_cause(error)})") from error

    def check_inputs(self, crops: Sequence[Crop]) -> None:
        taken = {put.name: (put.type, tuple(put.shape)) for put in self._session.get_inputs()}
        if taken != {crop.name: ("tensor(uint8)", crop.shape) for crop in crops}:
            raise IrisEdgeError("the graph's inputs are not the crops that its card names")
        if LOG_ODDS not in self.outputs:
            raise IrisEdgeError(f"the graph has no output named {LOG_ODDS}")

    def run(self, inputs: Inputs, output: str = LOG_ODDS) -> float:
        return self.run_for(inputs, [output])[0]

    def run_for(self, inputs: Inputs, outputs: Sequence[str]) -> list[float]:
        """Several outputs from one pass."""
        try:
            values = [float(value.item()) for value in self._session.run(outputs, inputs)]
        except Exception as error:
            raise IrisEdgeError(f"the model failed to run ({_cause(error)})") from error
        for output, value in zip(outputs, values, strict=True):
            if not math.isfinite(value):
                raise IrisEdgeError(f"the model gave {value} as its {output}")
        return values


def pattern(crops: Sequence[Crop], number: int) -> Inputs:
    """A texture that spans all grey levels. It is integer arithmetic, and so the same on every host."""
    inputs = {}
    for crop in crops:
        y, x = np.indices(crop.shape, dtype=np.int64) + 17 * number
        rings = (x * x + 3 * y * y + number * x * y) // (1 + 4 * number)
        inputs[crop.name] = (rings + (x * 73 ^ y * 151) % 23).astype(np.uint8)
    return inputs


def _cause(error: Exception) -> str:
    return " ".join(str(error).split()).rpartition(" : ")[2][:200].rstrip(".")
