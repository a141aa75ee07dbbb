"""Enrols and forgets kiosks. Either can be run again after an interruption."""

import contextlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from irisedge.core.errors import IrisEdgeError
from irisedge.core.files import write_atomically
from irisedge.delivery.client import MqttClient, Refused
from irisedge.updates.keys import read_public_key
from irisedge.updates.topics import FleetTopics
from irisedge_deploy.broker import accounts
from irisedge_deploy.broker.reload import reload_broker
from irisedge_deploy.connection import catch_up, publish
from irisedge_deploy.enrolment.kiosk_file import SUFFIX, kiosk_file, password_in
from irisedge_deploy.enrolment.kiosk_list import ListedKiosk
from irisedge_deploy.inventory import (
    Inventory,
    read_inventory,
    read_retained,
    write_inventory,
)
from irisedge_deploy.kiosks import REPORTS

PARALLEL_WRITES = 64  # each waits for the disk, which can flush many at once
RENEW_ACCOUNT = (
    "if this operator's account is from an earlier release, run `irisedge fleet credentials` on it"
)


@dataclass(frozen=True)
class Registrar:
    """Changes who belongs to a fleet: in the inventory and, given `broker_dir`, in Mosquitto's accounts."""

    client: MqttClient
    topics: FleetTopics
    broker_dir: Path | None
    reload_command: str | None
    report: Callable[[str], None]

    def enrol(self, kiosks: Sequence[ListedKiosk], out: Path, new_passwords: bool) -> int:
        """Writes each kiosk's file into `out`. Returns how many of them were not enrolled before."""
        for key in {key for kiosk in kiosks for key in kiosk.settings.get("trusted_key", ())}:
            read_public_key(Path(key))  # above all, a private key must not go out to the kiosks
        before = self._read_inventory()
        with self._accounts() as editor:
            paths = [out / f"{kiosk.device}{SUFFIX}" for kiosk in kiosks]
            files = [
                kiosk_file(kiosk, self._open_account(editor, kiosk, path, new_passwords) if editor else None)
                for kiosk, path in zip(kiosks, paths, strict=True)
            ]
            out.mkdir(mode=0o700, parents=True, exist_ok=True)
            with ThreadPoolExecutor(PARALLEL_WRITES) as pool:
                list(
                    pool.map(partial(write_atomically, mode=0o600), paths, (file.encode() for file in files))
                )
        groups = {kiosk.device: kiosk.group for kiosk in kiosks}
        after = replace(
            before, kiosks={**before.kiosks, **groups}, forgotten=before.forgotten - groups.keys()
        )
        self._write_inventory(after, before)
        if self.broker_dir:
            reload_broker(self.reload_command, self.report)
            if lacking := sum(not file.files.keys() & {"password_file", "tls_cert"} for file in files):
                self.report(
                    f"{lacking} kiosks have an account already, so their files hold no password, and the "
                    "installer keeps the one that they have; for a new machine, give --new-passwords"
                )
        return len(groups.keys() - before.kiosks.keys())

    def forget(self, devices: Sequence[str]) -> None:
        """The account goes first, since a kiosk that is still connected would report again."""
        before = self._read_inventory()
        with self._accounts() as editor:
            had_account = {device for device in devices if editor and self._close_account(editor, device)}
            for device in set(devices) - had_account - before.kiosks.keys() - before.forgotten:
                if not any(map(self._retained, self._topics_of(device))):
                    raise IrisEdgeError(f"{device}: no such kiosk; `irisedge fleet list` shows them")
        locked_out = had_account if had_account and reload_broker(self.reload_command, self.report) else set()
        kiosks = {device: group for device, group in before.kiosks.items() if device not in devices}
        forgotten = before.forgotten.union(devices) - locked_out
        self._write_inventory(replace(before, kiosks=kiosks, forgotten=forgotten), before)
        for device in devices:
            self._clear_retained(device, is_locked_out=device in locked_out)

    def _accounts(self) -> contextlib.AbstractContextManager[accounts.Accounts | None]:
        return accounts.editing(self.broker_dir) if self.broker_dir else contextlib.nullcontext()

    def _open_account(
        self, editor: accounts.Accounts, kiosk: ListedKiosk, path: Path, new_password: bool
    ) -> str | None:
        """Returns the password, if it is known. An installed kiosk must not lose its own unasked."""
        if kiosk.settings.keys() & {"username", "password_file"}:  # an account that the operator manages
            return None
        editor.grant(kiosk.device, accounts.rules("kiosk", kiosk.device, self.topics.prefix, None))
        if new_password or not editor.has_password(kiosk.device):
            return editor.new_password(kiosk.device)
        earlier = password_in(path)
        return earlier if earlier and editor.accepts(kiosk.device, earlier) else None

    def _close_account(self, editor: accounts.Accounts, device: str) -> bool:
        if (role := editor.role_of(device)) not in ("kiosk", None):
            raise IrisEdgeError(f"{device}: its account has the role {role}; use `irisedge fleet revoke`")
        existed = editor.has_password(device)
        editor.remove(device)
        return existed

    def _topics_of(self, device: str) -> list[str]:
        return [*(self.topics.kiosk(device, leaf) for leaf in REPORTS), self.topics.device(device)]

    def _clear_retained(self, device: str, is_locked_out: bool) -> None:
        try:
            for topic in self._topics_of(device):
                publish(self.client, topic, b"")
        except Refused as error:
            raise Refused(f"{error}; {RENEW_ACCOUNT}") from None
        # MQTT 3.1.1 does not report a denial. A kiosk that is still connected renews all but its status.
        status = self.topics.kiosk(device, "status")
        if self._retained(status):
            cause = RENEW_ACCOUNT if is_locked_out else f"the kiosk has reconnected or, {RENEW_ACCOUNT}"
            raise Refused(f"{status}: the broker still holds it; {cause}")

    def _retained(self, topic: str) -> bytes:
        return read_retained(self.client, topic, 0, partial(catch_up, self.client, self.topics))

    def _read_inventory(self) -> Inventory:
        inventory = read_inventory(self.client, self.topics, partial(catch_up, self.client, self.topics))
        if not inventory.is_whole:
            self.report("part of the inventory was lost; enrol the whole list again to restore it")
        return inventory

    def _write_inventory(self, after: Inventory, before: Inventory) -> None:
        """Another operator may have changed it meanwhile, and MQTT 3.1.1 does not report a denial."""
        if self._read_inventory() == before:
            write_inventory(self.client, self.topics, after, replaces=before)
        if self._read_inventory() != after:
            raise IrisEdgeError(
                "the inventory was not stored: someone else is changing it, or this account may not write "
                f"{self.topics.fleet('inventory/#')}; run the command again"
            )
