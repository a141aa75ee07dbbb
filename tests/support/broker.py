"""A real broker on a free loopback port, and a subscriber that shares no code with the product."""

import getpass
import json
import os
import shutil
import signal
import subprocess
import sys
import threading

import paho.mqtt.client as paho
import pytest

from support.processes import free_port, is_listening, wait_for

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
USUAL_CONFIG = "allow_anonymous true\nmax_queued_messages 1000000\nset_tcp_nodelay true\n"
needs_mosquitto = pytest.mark.skipif(not MOSQUITTO, reason="Mosquitto is not installed")


class Broker:
    """Mosquitto where it is installed, else the embedded broker.

    `config` adds lines after the listener's. With `whole_config`, it is all there is.
    """

    def __init__(self, folder, config="", port=None, whole_config=False):
        if config and not MOSQUITTO:
            pytest.skip("Mosquitto is not installed")
        self.folder, self.config, self.whole_config = folder, config, whole_config
        self.port = port or free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.version = "5" if MOSQUITTO else "3.1.1"
        self.flags = ["--broker", self.url, "--mqtt-version", self.version]
        self.settings = {"broker": self.url, "mqtt_version": self.version}
        self.process = None
        folder.mkdir(parents=True, exist_ok=True)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        if MOSQUITTO:
            base = f"listener {self.port} 127.0.0.1\n{USUAL_CONFIG}"
            path = self.folder / "mosquitto.conf"
            path.write_text(f"user {getpass.getuser()}\n{'' if self.whole_config else base}{self.config}\n")
            command = [MOSQUITTO, "-c", path]
        else:
            serve = f"with embedded_broker({self.port}): signal.pause()"
            imports = "import signal; from irisedge.cli.demo.broker import embedded_broker"
            command = [sys.executable, "-c", f"{imports}\n{serve}"]
        with (self.folder / "broker.log").open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_for(lambda: self.process.poll() is not None or is_listening(self.port))
        assert self.process.poll() is None, self.log()

    def log(self):
        return (self.folder / "broker.log").read_text(errors="replace")

    def stop(self):
        """Gracefully, so that a broker with persistence saves."""
        self.process.terminate()
        self.process.wait()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def wipe(self):
        """Restart with nothing retained."""
        self.kill()
        (self.folder / "mosquitto.db").unlink(missing_ok=True)
        self.start()

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class Subscriber:
    """Records what arrives, and can publish. `prepare` is given paho's client, to set TLS or a password."""

    def __init__(self, broker, topic="#", prepare=None, host="127.0.0.1", qos=1):
        self.received = []
        self.subscribed = threading.Event()
        protocol = paho.MQTTv5 if broker.version == "5" else paho.MQTTv311
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=protocol)
        self.client.reconnect_delay_set(0.05, 0.05)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, qos)
        self.client.on_subscribe = lambda *_: self.subscribed.set()
        self.client.on_disconnect = lambda *_: self.subscribed.clear()
        self.client.on_message = lambda _client, _data, message: self.received.append(message)
        if prepare:
            prepare(self.client)
        self.client.connect(host, broker.port)

    def __enter__(self):
        self.client.loop_start()
        assert self.subscribed.wait(30)
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def messages(self, leaf):
        """The JSON of each message whose topic ends in `leaf`."""
        received = list(self.received)
        return [json.loads(got.payload) for got in received if got.topic.endswith(f"/{leaf}") and got.payload]

    def wait(self, leaf, count=1, timeout=30, **fields):
        """The messages that have these field values, once there are `count` of them."""

        def matching():
            found = [got for got in self.messages(leaf) if fields.items() <= got.items()]
            return found if len(found) >= count else None

        return wait_for(matching, timeout)

    def publish(self, topic, payload, retain=False, **options):
        body = payload if isinstance(payload, bytes) else json.dumps(payload)
        self.client.publish(topic, body, qos=1, retain=retain, **options).wait_for_publish(30)
