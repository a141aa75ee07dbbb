import contextlib

import pytest

from irisedge.core.errors import IrisEdgeError
from irisedge.delivery.topics import Topics
from irisedge.settings import BrokerSettings
from irisedge_deploy import inventory
from irisedge_deploy.connection import connect, publish_all
from irisedge_deploy.inventory import Inventory, index_topic, read_inventory, write_inventory
from irisedge_deploy.status import read_kiosks
from support.cloud import cloud_broker
from support.processes import wait_for
from support.relay import LaggingRelay

TOPICS = Topics("irisedge")


@pytest.fixture
def client(broker):
    with connect(BrokerSettings(**broker.settings)) as client:
        yield client


def stored(client):
    return wait_for(lambda: (found := read_inventory(client, TOPICS)).pages and found)


def test_a_large_fleet_with_the_longest_names_travels_in_small_messages(client, subscriber):
    large = Inventory({f"{number:064}": "g" * 64 for number in range(5000)}, frozenset({"gone"}))
    assert read_inventory(client, TOPICS) == Inventory()
    write_inventory(client, TOPICS, large, replaces=Inventory())
    read = stored(client)
    assert read == large
    assert max(len(message.payload) for message in subscriber.received) < 60_000

    write_inventory(client, TOPICS, Inventory(), replaces=read)
    wait_for(lambda: not any({got.topic: got.payload for got in subscriber.received.copy()}.values()))


def test_a_lost_page_is_noticed_and_costs_only_its_kiosks(client, subscriber, monkeypatch):
    monkeypatch.setattr(inventory, "PAGE_KIOSKS", 1)
    write_inventory(client, TOPICS, Inventory({"a": "x", "b": "y"}), replaces=Inventory())
    subscriber.publish(
        TOPICS.fleet(f"inventory/{stored(client).pages[0]}"), {"kiosks": {"#": "x"}}, retain=True
    )
    assert (stored(client).kiosks, stored(client).is_whole) == ({"b": "y"}, False)


def test_a_newer_format_is_refused_by_name(client, subscriber):
    subscriber.publish(index_topic(TOPICS), {"schema": 2}, retain=True)
    with pytest.raises(IrisEdgeError, match="format is version 2"):
        stored(client)


@pytest.mark.parametrize("cloud", [None, "aws"])
def test_a_lagging_broker_is_not_taken_to_have_sent_everything(broker, tmp_path, monkeypatch, cloud):
    monkeypatch.setattr("irisedge_deploy.inventory.QUIET_S", 0)
    monkeypatch.setattr("irisedge_deploy.kiosks.QUIET_S", 0)
    names = [f"k{number:02}" for number in range(50)]
    with (
        cloud_broker(tmp_path, cloud) if cloud else contextlib.nullcontext(broker) as server,
        connect(BrokerSettings(**server.settings)) as client,
        LaggingRelay(server) as line,
    ):
        write_inventory(
            client, TOPICS, Inventory(dict.fromkeys(names, "x"), frozenset({"gone"})), Inventory()
        )
        publish_all(
            client, [(TOPICS.kiosk(one, "status"), b'{"state": "online"}') for one in (*names, "gone")]
        )
        found = read_kiosks(BrokerSettings(**line.settings))
    assert {kiosk.device: kiosk.state for kiosk in found} == dict.fromkeys(names, "online")
