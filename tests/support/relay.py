"""A TCP relay on loopback, whose connections can be cut or fed bytes."""

import contextlib
import socket
import threading


class Relay:
    def __init__(self, broker):
        self.is_open = True
        self._target = ("127.0.0.1", broker.port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._pairs = []
        self.settings = {**broker.settings, "broker": f"mqtt://127.0.0.1:{self._listener.getsockname()[1]}"}

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.cut()
        _shut(self._listener)

    def cut(self):
        while self._pairs:
            for end in self._pairs.pop():
                _shut(end)

    def inject(self, data):
        """As if the broker had sent it."""
        self._pairs[-1][0].sendall(data)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.socket()
                if not self.is_open or server.connect_ex(self._target):
                    client.close()
                    server.close()
                    continue
                self._pairs.append((client, server))
                for source, sink in ((client, server), (server, client)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=_pump, args=(source, sink), daemon=True).start()


def _pump(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    _shut(sink)


def _shut(end):
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
