"""A relay on loopback between clients and a broker. It can be cut or fed bytes, and can apply rules."""

import contextlib
import socket
import threading
import time


class Relay:
    """Passes bytes as they are."""

    def __init__(self, broker):
        self.is_open = True
        self._target = ("127.0.0.1", broker.port)
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self._pairs = []
        self.port, self.version = self._listener.getsockname()[1], broker.version
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.settings = {**broker.settings, "broker": self.url}
        self.flags = ["--broker", self.url, "--mqtt-version", self.version]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.cut()
        hang_up(self._listener)

    def cut(self):
        while self._pairs:
            for end in self._pairs.pop():
                hang_up(end)

    def inject(self, data):
        """As if the broker had sent it."""
        self._pairs[-1][0].sendall(data)

    def _filters(self):
        """For one connection: what is passed on of the client's socket, and of the broker's."""
        return read_chunks, read_chunks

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
                upstream, downstream = self._filters()
                for data, sink in ((upstream(client), server), (downstream(server), client)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=forward, args=(data, sink), daemon=True).start()


class RuledRelay(Relay):
    """Does what some brokers do and Mosquitto cannot be told to.

    It hangs up on a retained payload over `max_retained_bytes`, and on any use of a topic that contains
    `hangs_up_on`. It answers a subscription that contains `denies_filter` with a failure code.
    """

    def __init__(
        self,
        broker,
        wildcards_get_retained=True,
        max_retained_bytes=None,
        hangs_up_on=None,
        denies_filter=None,
    ):
        super().__init__(broker)
        self.wildcards_get_retained, self.max_retained_bytes = wildcards_get_retained, max_retained_bytes
        self.hangs_up_on, self.denies_filter = hangs_up_on, denies_filter

    def _filters(self):
        session = _Session(self)
        return session.upstream, session.downstream


class LaggingRelay(Relay):
    """Holds the broker's stream up before each message, as a busy broker or a lossy line does."""

    def _filters(self):
        def lagging(server):
            for head, body in _packets(server):
                time.sleep(0.01 * (head[0] >> 4 == PUBLISH))
                yield head + body

        return read_chunks, lagging


CONNECT, PUBLISH, SUBSCRIBE, SUBACK, UNSUBSCRIBE = 1, 3, 8, 9, 10


class _Session:
    """Assumes one filter in each SUBSCRIBE."""

    def __init__(self, rules):
        self.rules, self.is_v5 = rules, False
        self.exact_filters, self.denied_ids = set(), set()

    def upstream(self, client):
        rules = self.rules
        for head, body in _packets(client):
            kind, topic = head[0] >> 4, ""
            if kind == CONNECT:
                self.is_v5 = body[6] == 5
            elif kind == PUBLISH:
                topic, rest = _text(body)
                payload = self._past_properties(rest[2 * bool(head[0] & 6) :])
                if head[0] & 1 and len(payload) > (rules.max_retained_bytes or len(payload)):
                    return
            elif kind == SUBSCRIBE:
                topic, _ = _text(self._past_properties(body[2:]))
                if rules.denies_filter and rules.denies_filter in topic:
                    self.denied_ids.add(bytes(body[:2]))
                    body = body.replace(topic.encode(), b"_" * len(topic))
                elif not {"+", "#"} & set(topic):
                    self.exact_filters.add(topic)
                elif self.is_v5 and not rules.wildcards_get_retained:
                    body[-1] |= 0x20  # the subscription option "send no retained messages"
            elif kind == UNSUBSCRIBE:
                self.exact_filters.discard(_text(self._past_properties(body[2:]))[0])
            if rules.hangs_up_on and rules.hangs_up_on in topic:
                return
            yield head + body

    def downstream(self, server):
        for head, body in _packets(server):
            kind = head[0] >> 4
            if kind == SUBACK and bytes(body[:2]) in self.denied_ids:
                self.denied_ids.remove(bytes(body[:2]))
                body[-1] = 0x87 if self.is_v5 else 0x80
            elif kind == PUBLISH and head[0] & 1 and not (self.is_v5 or self.rules.wildcards_get_retained):
                topic, rest = _text(body)
                if topic not in self.exact_filters:
                    server.sendall(b"\x40\x02" + rest[:2] if head[0] & 6 else b"")  # PUBACK
                    continue
            yield head + body

    def _past_properties(self, data):
        return data[1 + data[0] :] if self.is_v5 else data  # under 128 bytes of them


def _text(data):
    end = 2 + int.from_bytes(data[:2])
    return data[2:end].decode(), data[end:]


def _packets(source):
    """The fixed header and the body of each MQTT packet."""
    with source.makefile("rb") as stream:
        while len(head := stream.read(2)) == 2:
            while head[-1] & 0x80 and (more := stream.read(1)):
                head += more
            size = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(head[1:]))
            if len(body := bytearray(stream.read(size))) < size:
                return
            yield head, body


def read_chunks(source):
    while data := source.recv(65536):
        yield data


def forward(pieces, sink):
    with contextlib.suppress(OSError):
        for data in pieces:
            sink.sendall(data)
    hang_up(sink)


def hang_up(end):
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
