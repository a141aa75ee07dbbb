"""One row for each kiosk: whether it is enrolled, and which version of the agent it runs."""

from collections.abc import Iterable
from typing import Any

from irisedge.core.text import printable
from irisedge_deploy.inventory import Inventory
from irisedge_deploy.kiosks import Kiosk


def list_rows(kiosks: Iterable[Kiosk], inventory: Inventory) -> list[dict[str, Any]]:
    """A kiosk's own report of its group counts for more than the inventory."""
    by_device = {device: Kiosk(device) for device in inventory.kiosks} | {one.device: one for one in kiosks}
    return [
        {
            "device": device,
            "group": kiosk.health.group if kiosk.health else inventory.kiosks.get(device),
            "enrolled": device in inventory.kiosks,
            "state": kiosk.state if kiosk.status or kiosk.health else "never_connected",
            "agent": kiosk.health and kiosk.health.agent,
            "last_contact": kiosk.health and kiosk.health.time,
        }
        for device, kiosk in sorted(by_device.items())
        if device not in inventory.forgotten
    ]


def list_table(rows: list[dict[str, Any]]) -> str:
    words = {True: "yes", False: "no", None: "-"}
    lines = [[key.replace("_", " ").upper() for key in rows[0]]]
    lines += [[printable(words.get(value, value))[:64] for value in row.values()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
