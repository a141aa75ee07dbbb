"""Moves a kiosk's models one step towards its assignment. Each step depends on the current state alone."""

import time
from collections.abc import Callable
from typing import NamedTuple

from irisedge.core.errors import describe
from irisedge.delivery.client import MqttClient
from irisedge.settings import Settings
from irisedge.updates.candidate import Candidate
from irisedge.updates.desired import Assignment
from irisedge.updates.messages import Cause, Fault, Release, UpdateError
from irisedge.updates.record import InstalledModel
from irisedge.updates.selector import ModelSelector
from irisedge.updates.status import Step
from irisedge.updates.store import Store

RETRY_S = 60
TRIAL_POLL_S = 0.05
AFTER_ACTIVATION = (Cause.VISIT_ERRORS, Cause.AGENT_CRASHES, Cause.FEWER_ANSWERS)


class InstallProgress(NamedTuple):
    """Where a model stands that is not installed."""

    step: Step
    downloaded: float | None = None
    fault: Fault | None = None


class Reconciler:
    """Installs one model at a time, the active one before the shadow."""

    def __init__(
        self, store: Store, settings: Settings, client: MqttClient, wake: Callable[[], None]
    ) -> None:
        self.selector = ModelSelector(store, settings)
        self._store, self._settings, self._client, self._wake = store, settings, client, wake
        self._candidate: Candidate | None = None
        self._host_faults: dict[Release, Fault] = {}  # not the model's, and so retried
        self._retry_at = 0.0

    @property
    def timeout_s(self) -> float:
        return TRIAL_POLL_S if self._candidate and self._candidate.step == "checking" else RETRY_S

    def step(self, assigned: Assignment) -> None:
        if time.monotonic() >= self._retry_at:
            self._host_faults.clear()
        self._use_installed(assigned)
        missing = next(filter(self._is_missing, (assigned.model, assigned.shadow)), None)
        if self._candidate and self._candidate.release != missing:
            self.close()
        if missing:
            self._install(missing, as_shadow=missing != assigned.model)
        self._store.prune(downloading=self._candidate.release.id if self._candidate else None)

    def progress(self, release: Release | None) -> InstallProgress | None:
        """None if `release` is installed."""
        if release and (fault := self._refusal(release)):
            step: Step = "rolled_back" if fault.reason in AFTER_ACTIVATION else "refused"
            return InstallProgress(step, fault=fault)
        if not (self._candidate and self._candidate.release == release):
            return InstallProgress("downloading", 0) if self._is_missing(release) else None
        download = self._candidate.download
        downloaded = round(download.progress, 1)  # in tenths, or each chunk would be a message
        return InstallProgress(
            "refused" if download.fault else self._candidate.step, downloaded, download.fault
        )

    def close(self) -> None:
        if self._candidate:
            self._candidate.close()
            self._candidate = None

    def _use_installed(self, assigned: Assignment) -> None:
        """An installed model, even a shadow, needs no download, no trial and no room on the disk."""
        record, shadow = self._store.record, self._installed(assigned.shadow)
        if entry := self._installed(assigned.model):
            record = record.activating(entry)
        self._store.commit_or_defer(record.without(assigned.withdrawn).model_copy(update={"shadow": shadow}))
        self.selector.select()

    def _installed(self, release: Release | None) -> InstalledModel | None:
        if release and not self._refusal(release) and (entry := self._store.record.installed(release.id)):
            return entry.as_pushed(release)
        return None

    def _is_missing(self, release: Release | None) -> bool:
        return bool(release and not (self._store.record.installed(release.id) or self._refusal(release)))

    def _refusal(self, release: Release) -> Fault | None:
        return self._host_faults.get(release) or self._store.record.rejection(release)

    def _install(self, release: Release, as_shadow: bool) -> None:
        try:
            if not self._candidate:
                self._candidate = Candidate(release, self._store, self._settings, self._client, self._wake)
            if not self._candidate.advance():
                return
            self._add(InstalledModel(id=release.id, push=release.push).as_pushed(release), as_shadow)
        except UpdateError as error:
            self._store.commit_or_defer(self._store.record.rejecting(release, error.fault))
        except OSError as error:
            self._host_faults[release] = UpdateError(Cause.STORAGE, describe(error)).fault
            self._retry_at = time.monotonic() + RETRY_S
        self.close()
        self._wake()  # another model may be waiting

    def _add(self, entry: InstalledModel, as_shadow: bool) -> None:
        """Raises `OSError`, and changes nothing, if a restart would not remember it."""
        record = self._store.record
        self._store.commit(
            record.model_copy(update={"shadow": entry}) if as_shadow else record.activating(entry)
        )
        self.selector.corruption = None
        self.selector.select()
        if (fault := self.selector.corruption) and not self._store.record.installed(entry.id):
            raise UpdateError(fault.reason, fault.detail)  # fetching it again would only repeat this
