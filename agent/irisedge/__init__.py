"""Sex prediction from iris-camera frames.

The public names load on first use, so that the command line starts without NumPy or onnxruntime.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

# onnxruntime's Linux wheels send telemetry unless this is set before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from irisedge.core.errors import IrisEdgeError
    from irisedge.model.location import Location, locate
    from irisedge.model.prediction import Prediction
    from irisedge.model.predictor import Predictor
    from irisedge.service.agent import run_agent
    from irisedge.settings import Settings
    from irisedge.sources.capture import Capture
    from irisedge.sources.images import read_image

__all__ = [
    "Capture",
    "IrisEdgeError",
    "Location",
    "Prediction",
    "Predictor",
    "Settings",
    "locate",
    "read_image",
    "run_agent",
]

_HOMES = {
    "Capture": "sources.capture",
    "IrisEdgeError": "core.errors",
    "Location": "model.location",
    "Prediction": "model.prediction",
    "Predictor": "model.predictor",
    "Settings": "settings",
    "locate": "model.location",
    "read_image": "sources.images",
    "run_agent": "service.agent",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'irisedge' has no attribute {name!r}")
    return getattr(importlib.import_module(f"irisedge.{_HOMES[name]}"), name)
