"""Read a Raspberry Pi's NoIR camera through Picamera2, since OpenCV cannot open a CSI camera.

IRISEDGE_BROKER=mqtt://127.0.0.1 IRISEDGE_MODEL=lobby.onnx python raspberry_pi.py
"""

import signal
import threading

from picamera2 import Picamera2

from irisedge import Settings, run_agent

WIDTH, HEIGHT = 640, 480


def frames():
    with Picamera2() as camera:
        # Without a queue, each frame is taken after it is asked for, and so none is stale.
        camera.configure(
            camera.create_video_configuration({"size": (WIDTH, HEIGHT), "format": "YUV420"}, queue=False)
        )
        camera.start()
        while True:
            planes = camera.capture_array()
            yield planes[:HEIGHT, :WIDTH]  # the luma, without the rows' padding


stop = threading.Event()
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda *_: stop.set())
run_agent(Settings(), frames(), stop)
