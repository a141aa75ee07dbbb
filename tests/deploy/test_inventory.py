import pytest

from irisedge.core.errors import IrisEdgeError
from irisedge.delivery.topics import Topics
from irisedge.settings import BrokerSettings
from irisedge_deploy import inventory
from irisedge_deploy.connection import connect
from irisedge_deploy.inventory import Inventory, index_topic, read_inventory, write_inventory
from support.processes import wait_for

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
