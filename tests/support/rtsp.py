"""A real RTSP camera on loopback: ffmpeg encodes, mediamtx serves, and a relay in front plays the network."""

import contextlib
import json
import random
import socket
import subprocess
import threading
import time

import cv2
import numpy as np

from support.films import FPS, empty
from support.processes import free_port, is_listening, wait_for
from support.relay import forward, hang_up, read_chunks


class RtspCamera:
    """Set `frame` to what it sees, or `play` a film. All frames must have the size of the first.

    `loss` is the share of RTP packets that `url` drops. While `stalled`, it holds everything back with the
    socket open, and then delivers it in a burst. `noise` is the sensor's, in grey levels.
    With `tls`, a (certificate, key) pair of files, `secure_url` serves it too.
    """

    def __init__(self, folder, frame=None, fps=FPS, keyframe_s=1.0, noise=3, codec="h264", tls=None):
        self.frame = empty() if frame is None else frame
        self.loss, self.stalled, self.noise = 0.0, False, noise
        self.connections = self.packets_dropped = 0
        self._folder, self._fps, self._port = folder, fps, free_port()
        self._film = iter(())
        self._sockets = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"rtsp://127.0.0.1:{self._listener.getsockname()[1]}/eye"
        self.direct_url = f"rtsp://127.0.0.1:{self._port}/eye"
        self._config = {
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
            "rtspAddress": f"127.0.0.1:{self._port}",
            "rtspTransports": ["tcp"],
            "readTimeout": "60s",
            "writeTimeout": "60s",
            "writeQueueSize": 4096,
            "paths": {"eye": {}},
        }
        if tls:
            self.secure_url = f"rtsps://127.0.0.1:{(port := free_port())}/eye"
            self._config |= {
                "rtspEncryption": "optional",
                "rtspsAddress": f"127.0.0.1:{port}",
                "rtspServerCert": str(tls[0]),
                "rtspServerKey": str(tls[1]),
            }
        self._encoding = {
            "h264": "-c:v libx264 -preset ultrafast -tune zerolatency -crf 20 -pix_fmt yuv420p "
            f"-sc_threshold 0 -g {round(keyframe_s * fps)}",
            "mjpeg": "-c:v mjpeg -huffman default -force_duplicated_matrix 1 -q:v 3 -pix_fmt yuvj420p",
        }[codec]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        hang_up(self._listener)

    def start(self):
        config, log = self._folder / "mediamtx.yml", self._folder / "mediamtx.log"
        config.write_text(json.dumps(self._config))
        with log.open("wb") as output:
            self._server = subprocess.Popen(
                ["mediamtx", config], stdout=output, stderr=output, cwd=self._folder
            )
        wait_for(lambda: is_listening(self._port))
        height, width = self.frame.shape
        command = (
            f"ffmpeg -v error -probesize 32 -f rawvideo -pix_fmt gray -s {width}x{height} "
            f"-r {self._fps} -i - {self._encoding} -threads 1 -f rtsp -rtsp_transport tcp {self.direct_url}"
        )
        self._encoder = subprocess.Popen(command.split(), stdin=subprocess.PIPE, bufsize=0)
        threading.Thread(target=self._feed, args=(self._encoder.stdin,), daemon=True).start()
        wait_for(lambda: "is publishing" in log.read_text())

    def stop(self):
        """As a power cut does. `start` brings it back at the same URL."""
        for process in (self._encoder, self._server):
            process.kill()
            process.wait()
        self.disconnect()

    def disconnect(self):
        """Cuts the viewers' connections, and leaves the camera running."""
        while self._sockets:
            hang_up(self._sockets.pop())

    def play(self, frames):
        """Shows each frame once, at the camera's rate. Returns after the last, which stays in view."""
        done = threading.Event()

        def film():
            yield from frames
            done.set()

        self._film = film()
        done.wait()

    def _feed(self, encoder):
        rng, due = np.random.default_rng(0), time.monotonic()
        grain = rng.integers(0, 256, self.frame.size + 4096, np.uint8)
        with contextlib.suppress(BrokenPipeError), encoder:
            while True:
                frame = self.frame = next(self._film, self.frame)
                noise = grain[rng.integers(4096) :][: frame.size].reshape(frame.shape) % (self.noise + 1)
                encoder.write(cv2.add(frame, noise).tobytes())
                due = max(due + 1 / self._fps, time.monotonic())
                time.sleep(max(0, due - time.monotonic()))

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                viewer = self._listener.accept()[0]
                self.connections += 1
                try:
                    server = socket.create_connection(("127.0.0.1", self._port))
                except OSError:
                    viewer.close()
                    continue
                self._sockets += [viewer, server]
                threading.Thread(target=forward, args=(read_chunks(viewer), server), daemon=True).start()
                threading.Thread(target=forward, args=(self._impaired(server), viewer), daemon=True).start()

    def _impaired(self, server):
        """RTP packets come between RTSP's lines of text, each after `$`, a channel and a length."""
        chance = random.Random(self.connections)
        with server.makefile("rb") as stream:
            while first := stream.read(1):
                if first == b"$":
                    header = stream.read(3)
                    piece = first + header + stream.read(int.from_bytes(header[1:]))
                else:
                    piece = first + stream.readline()
                while self.stalled:
                    time.sleep(0.01)
                if first == b"$" and chance.random() < self.loss:
                    self.packets_dropped += 1
                else:
                    yield piece
