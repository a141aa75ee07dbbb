import contextlib
import json
import re
import subprocess
import sys

from irisedge.delivery.client import MqttClient
from irisedge.settings import BrokerSettings
from support.broker import needs_mosquitto
from support.data import ROOT
from support.processes import wait_for
from support.schemas import check_message
from support.secured import SecuredBroker, commands, run_commands


@needs_mosquitto
def test_the_manuals_subscriber_misses_nothing_on_the_manuals_broker(tmp_path):
    [text] = re.findall(r"```json\n(.*?)```", (ROOT / "docs/mqtt.md").read_text(), re.DOTALL)
    check_message("prediction", example := json.loads(text))
    broker = SecuredBroker(tmp_path)
    [script] = commands("mqtt.md", "Subscribe")
    *set_up, command = script.replace("\\\n", "").strip().splitlines()
    run_commands("\n".join([*set_up, "irisedge fleet credentials lobby-1"]), tmp_path, broker.port)
    _, program, _, *flags = command.split()

    @contextlib.contextmanager
    def subscriber():
        arguments = [sys.executable, ROOT / program, broker.settings["broker"], *flags]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(arguments, cwd=tmp_path, text=True, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    def publish(*messages):
        with MqttClient(BrokerSettings(**broker.login("lobby-1")), "lobby-1") as client:
            client.wait_connected(30)
            for message in messages:
                client.publish("irisedge/kiosks/lobby-1/prediction", json.dumps(message).encode()).result(30)

    with broker:
        with subscriber() as first:
            assert first.stderr.readline() == "subscribed\n"
            publish(example, "no prediction", example | {"id": "2", "sex": "undetermined"})
            assert first.stdout.readline() == "lobby-1 female 0.91\n"
            assert first.stdout.readline().startswith("lobby-1 undetermined")
        publish(example, example | {"id": "sent while it was away", "sex": "male"})
        saved = tmp_path / "mosquitto.db"
        wait_for(lambda: saved.exists() and b"while it was away" in saved.read_bytes(), timeout=20)
        broker.kill()
        broker.start()
        with subscriber() as second:
            lines = (line for line in second.stdout if "undetermined" not in line)
            assert next(lines).startswith("lobby-1 male")
