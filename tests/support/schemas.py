import json

import jsonschema

from support.data import ROOT


def check_message(channel, message):
    """Against the published AsyncAPI document, with no field that it does not list."""
    document = json.loads((ROOT / "docs/asyncapi.json").read_text())
    payload = document["channels"][channel]["messages"][channel]["payload"]
    jsonschema.validate(
        message, {**payload, "components": document["components"], "unevaluatedProperties": False}
    )
