"""Drawn footage: still captures, video files, and a camera on loopback."""

import functools
import itertools
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np

from irisedge.core.geometry import Circle
from irisedge.simulator import draw_empty_scene, draw_eye, random_person

SIZE = (320, 240)
FPS = 30


@functools.cache
def eye(person=0, openness=1.0):
    rng = np.random.default_rng(person)
    return draw_eye(random_person(rng), rng, size=SIZE, iris=Circle(160, 135, 46), openness=openness)[0]


@functools.cache
def empty():
    return draw_empty_scene(np.random.default_rng(0), SIZE)


def png(frame):
    return cv2.imencode(".png", frame)[1].tobytes()


def write_captures(folder, count, first=0):
    folder.mkdir(exist_ok=True)
    for number in range(first, first + count):
        (folder / f"{number:06}.png").write_bytes(png(eye(number % 3)))
    return folder


def people(count, stay_s=0.7, gap_s=0.7):
    frames = []
    for person in range(count):
        frames += [eye(person)] * round(stay_s * FPS) + [empty()] * round(gap_s * FPS)
    return frames


def write_video(path, frames, fps=FPS):
    height, width = frames[0].shape
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"MJPG"), fps, (width, height))
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
    writer.release()
    return path


class StreamCamera:
    """An MJPEG camera. Set `frame` to what it sees, and `mode` to live, frozen, stalled or unplugged.

    One picture in `bad_every` does not decode. With `snapshots` it gives one picture a request.
    `tls` is a (certificate, key) pair of files.
    """

    def __init__(self, frame=None, snapshots=False, tls=None):
        self.frame = empty() if frame is None else frame
        self.mode, self.bad_every = "live", 0
        self.connections = self.viewers = 0
        self._numbers = itertools.count(1)
        camera = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                camera.connections += 1
                if camera.mode == "unplugged":
                    self.send_error(404)
                    return
                camera.viewers += 1
                try:
                    (camera.snapshot if snapshots else camera.stream)(self)
                except OSError:
                    pass
                finally:
                    camera.viewers -= 1

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.port = self.server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/video"
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.mode = "unplugged"
        self.server.shutdown()
        self.server.server_close()

    def picture(self):
        number, frame = next(self._numbers), self.frame
        noise = np.random.default_rng(number).integers(
            0, 1 if self.mode == "frozen" else 4, frame.shape, np.uint8
        )
        jpeg = cv2.imencode(".jpg", cv2.add(frame, noise))[1].tobytes()
        return jpeg[700:] if self.bad_every and number % self.bad_every == 0 else jpeg

    def snapshot(self, request):
        jpeg = self.picture()
        request.send_response(200)
        request.send_header("Content-Type", "image/jpeg")
        request.send_header("Content-Length", str(len(jpeg)))
        request.end_headers()
        request.wfile.write(jpeg)

    def stream(self, request):
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        request.end_headers()
        while self.mode != "unplugged":
            time.sleep(1 / FPS)
            if self.mode == "stalled":
                continue
            jpeg = self.picture()
            head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
            request.wfile.write(head + jpeg + b"\r\n")
