"""Hand the agent a vendor SDK's captures, and hear each answer in your own program.

IRISEDGE_BROKER=mqtt://127.0.0.1 IRISEDGE_MODEL=lobby.onnx python vendor_sdk.py
"""

import iris_sdk  # stands for your vendor's module

from irisedge import Capture, Settings, run_agent


def captures():
    with iris_sdk.Scanner() as scanner:
        while scan := scanner.wait_for_scan():
            # The images of one Capture are exactly one visit. `request` comes back with its prediction.
            yield Capture([scan.left, scan.right], request=scan.ticket)


def show(prediction):
    print(prediction.request, prediction.sex, flush=True)


run_agent(Settings(), captures(), on_prediction=show)
