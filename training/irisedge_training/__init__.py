"""From labelled images to one model file."""

import irisedge  # noqa: F401  Turns onnxruntime's telemetry off before anything here imports it.
