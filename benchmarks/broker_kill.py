"""What a killed Mosquitto loses of a persistent subscriber's queue, and what each way of saving costs."""

from real_parts import scratch  # isort: skip

import random
import time

import psutil

from irisedge.delivery.client import MqttClient
from irisedge.settings import BrokerSettings
from support.broker import Broker
from support.processes import wait_for

RATE, RETAINED_MB, KILLS = 20, 10, 4
CHOICES = ("autosave_interval 5", "autosave_interval 1", "autosave_interval 1\nautosave_on_changes true")


def one_kill(broker, seconds):
    """Messages lost, the broker's share of a core, and the MB that it wrote each second."""
    settings, heard = BrokerSettings(**broker.settings), set()

    def subscriber():
        client = MqttClient(settings, "subscriber", persistent=True)

        def store(message):
            heard.add(message.payload)
            client.acknowledge([message])

        return client, client.subscribe("visits", store)

    client, subscribed = subscriber()
    with client:
        subscribed.wait()
    with MqttClient(settings, "kiosk") as kiosk:
        kiosk.wait_connected(30)
        for outcome in [kiosk.publish(f"model/{n}", bytes(250_000), True) for n in range(4 * RETAINED_MB)]:
            outcome.result()
        process, started, sent = psutil.Process(broker.process.pid), time.monotonic(), 0
        cpu_s, written = sum(process.cpu_times()[:2]), process.io_counters().write_chars
        while time.monotonic() - started < seconds:
            kiosk.publish("visits", b"%400d" % sent).result()
            sent += 1
            time.sleep(max(0, started + sent / RATE - time.monotonic()))
        cpu_s, written = sum(process.cpu_times()[:2]) - cpu_s, process.io_counters().write_chars - written
        broker.kill()
    broker.start()
    client, subscribed = subscriber()
    with client:
        subscribed.wait()
        client.publish("visits", b"end")
        wait_for(lambda: b"end" in heard)
    return sent + 1 - len(heard), cpu_s / seconds, written / seconds / 1e6


if __name__ == "__main__":
    rng = random.Random(0)
    print(f"{RATE} predictions a second, {RETAINED_MB} MB retained, {KILLS} kills each")
    for choice in CHOICES:
        runs = []
        for _ in range(KILLS):
            with (
                scratch() as folder,
                Broker(folder, f"persistence true\npersistence_location {folder}/\n{choice}") as broker,
            ):
                runs.append(one_kill(broker, rng.uniform(6, 12)))
        lost, cpu, written = zip(*runs, strict=True)
        print(
            f"{choice.splitlines()[-1]}: lost {lost}, at most {max(lost) / RATE:.1f} s; "
            f"{sum(cpu) / KILLS:.0%} of a core; {sum(written) / KILLS:.0f} MB/s written",
            flush=True,
        )
