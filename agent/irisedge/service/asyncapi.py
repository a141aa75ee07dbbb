"""The MQTT interface as an AsyncAPI document. `make docs` writes it to docs/asyncapi.json."""

import inspect
from importlib.metadata import version
from typing import Any, Literal, NamedTuple

from pydantic.json_schema import models_json_schema

from irisedge.delivery.messages import Counts, Health, Payload, PredictionMessage, Request, Response, Status
from irisedge.service.requests import NAMES
from irisedge.updates.messages import PART_BYTES, ChunkIndex, Deployment, SignedDeployment
from irisedge.updates.status import ModelStatus
from irisedge.updates.topics import FleetTopics


class Channel(NamedTuple):
    address: str
    payload: type[Payload] | None  # None: raw bytes
    action: Literal["send", "receive"]  # as the kiosk sees it
    retained: bool


_topics = FleetTopics("{prefix}")
CHANNELS = {
    "prediction": Channel(_topics.kiosk("{device}", "prediction"), PredictionMessage, "send", False),
    "counts": Channel(_topics.kiosk("{device}", "counts"), Counts, "send", False),
    "status": Channel(_topics.kiosk("{device}", "status"), Status, "send", True),
    "health": Channel(_topics.kiosk("{device}", "health"), Health, "send", True),
    "model": Channel(_topics.kiosk("{device}", "model"), ModelStatus, "send", True),
    "request": Channel(_topics.kiosk("{device}", "request/{name}"), Request, "receive", False),
    "response": Channel(_topics.kiosk("{device}", "response/{name}"), Response, "send", False),
    "groupState": Channel(_topics.group("{group}"), SignedDeployment, "receive", True),
    "deviceState": Channel(_topics.device("{device}"), SignedDeployment, "receive", True),
    "chunkIndex": Channel(_topics.index("{model}"), ChunkIndex, "receive", True),
    "chunkPart": Channel(_topics.fleet("models/{model}/{number}.{part}"), None, "receive", True),
}
PARAMETERS: dict[str, dict[str, Any]] = {
    "prefix": {"description": "The `prefix` setting.", "default": "irisedge"},
    "device": {"description": "The kiosk's device id."},
    "group": {"description": "The kiosk's group."},
    "name": {"enum": list(NAMES)},
    "model": {"description": "SHA-256 of the model file."},
    "number": {"description": "The chunk's place in the file, from 0."},
    "part": {"description": "The part's place in its chunk, from 0."},
}
SCHEMAS = "#/components/schemas/{model}"


def document() -> dict[str, Any]:
    kinds = {channel.payload for channel in CHANNELS.values() if channel.payload} | {Deployment}
    _, schemas = models_json_schema(
        [
            (kind, "validation" if kind is Request else "serialization")
            for kind in sorted(kinds, key=lambda kind: kind.__name__)
        ],
        ref_template=SCHEMAS,
    )
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "irisedge kiosk", "version": version("irisedge")},
        "defaultContentType": "application/json",
        "channels": {
            name: {
                "address": channel.address,
                "parameters": {
                    key: text for key, text in PARAMETERS.items() if f"{{{key}}}" in channel.address
                },
                "messages": {name: _message(channel.payload)},
            }
            for name, channel in CHANNELS.items()
        },
        "operations": {
            name: {
                "action": channel.action,
                "channel": {"$ref": f"#/channels/{name}"},
                "bindings": {"mqtt": {"qos": 1, "retain": channel.retained}},
            }
            for name, channel in CHANNELS.items()
        },
        "components": {"schemas": schemas["$defs"]},
    }


def _message(payload: type[Payload] | None) -> dict[str, Any]:
    if payload is None:
        summary = f"Up to {PART_BYTES} bytes of a model file."
        return {"summary": summary, "contentType": "application/octet-stream"}
    return {"summary": inspect.getdoc(payload), "payload": {"$ref": SCHEMAS.format(model=payload.__name__)}}
