"""Pausing, resuming and restarting kiosks, with the requests that a kiosk's own controller uses."""

import contextlib
import secrets
import time

from pydantic import ValidationError

from irisedge.core.errors import IrisEdgeError
from irisedge.delivery.client import Message, MqttClient, Offline
from irisedge.delivery.messages import Request, Response
from irisedge.delivery.topics import ANY, Topics
from irisedge_deploy.connection import BROKER_TIMEOUT_S, publish_all
from irisedge_deploy.rollout.target import Target
from irisedge_deploy.status import collect_reports


def send_request(
    client: MqttClient, topics: Topics, target: Target, name: str, timeout_s: float
) -> dict[str, str | None]:
    """Each kiosk's error, or None if it has done it. A request is not kept for a kiosk that is off."""
    request = Request(id=f"fleet-{secrets.token_hex(8)}")
    outcomes: dict[str, str | None] = {}

    def receive(message: Message) -> None:
        with contextlib.suppress(ValidationError):
            if (response := Response.model_validate_json(message.payload)).id == request.id:
                outcomes[topics.split_kiosk(message.topic)[0]] = (
                    None if response.ok else response.error or "failed"
                )

    reports = collect_reports(client, topics)
    if target.kind == "device" and not target.members(reports.kiosks()):
        reports.fetch(client, [target.name])
    if not (kiosks := target.members(reports.kiosks())):
        raise IrisEdgeError(f"no kiosk of {target} is known")
    if not client.subscribe(topics.kiosk(ANY, f"response/{name}"), receive).wait(BROKER_TIMEOUT_S):
        raise Offline(f"{client.address}: no answer in {BROKER_TIMEOUT_S} s")
    online = {kiosk.device for kiosk in kiosks if kiosk.online}
    publish_all(
        client, ((topics.kiosk(one, f"request/{name}"), request.encode()) for one in online), retain=False
    )
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline and not online <= outcomes.copy().keys():
        time.sleep(0.05)
    return {
        kiosk.device: outcomes.get(kiosk.device, "no response" if kiosk.online else kiosk.state)
        for kiosk in kiosks
    }
