"""Moves a kiosk one step towards its desired state. Each step depends on the current state alone."""

import time
from collections.abc import Callable

from irisedge.core.errors import describe
from irisedge.delivery.client import MqttClient
from irisedge.settings import Settings
from irisedge.updates.candidate import Candidate
from irisedge.updates.desired import TargetModel
from irisedge.updates.messages import Cause, Fault, Release, Step, UpdateError
from irisedge.updates.selector import ModelSelector
from irisedge.updates.store import Store

RETRY_S = 60
TRIAL_POLL_S = 0.05
AFTER_ACTIVATION = (Cause.VISIT_ERRORS, Cause.AGENT_CRASHES)


class Reconciler:
    def __init__(
        self, store: Store, settings: Settings, client: MqttClient, wake: Callable[[], None]
    ) -> None:
        self.selector = ModelSelector(store, settings)
        self._store, self._settings, self._client, self._wake = store, settings, client, wake
        self._candidate: Candidate | None = None
        self._host_fault: tuple[Release, Fault, float] | None = None  # and when to retry

    @property
    def timeout_s(self) -> float:
        return TRIAL_POLL_S if self._candidate and self._candidate.step == "checking" else RETRY_S

    def step(self, target: TargetModel) -> None:
        wanted = target.model
        if self._candidate and self._candidate.release != wanted:
            self.close()
        if self._host_fault and (self._host_fault[0] != wanted or self._host_fault[2] <= time.monotonic()):
            self._host_fault = None
        if wanted and (entry := self._store.record.installed(wanted.id)):
            self.selector.return_to(entry, wanted)
        self.selector.withdraw(target.withdrawn)
        self.selector.check_probation()
        if wanted and not (self._store.record.installed(wanted.id) or self._refusal(wanted)):
            self._install(wanted)
        self._store.prune(downloading=self._candidate.release.id if self._candidate else None)

    def progress(self, wanted: Release | None) -> tuple[Step | None, float | None, Fault | None]:
        """The step, the progress and the fault of an update that has not reached its end."""
        if wanted and (fault := self._refusal(wanted)):
            return "rolled_back" if fault.reason in AFTER_ACTIVATION else "refused", None, fault
        if not self._candidate:
            return None, None, self.selector.corruption
        download = self._candidate.download
        if download.fault:
            return "refused", download.progress, download.fault
        return self._candidate.step, download.progress, self.selector.corruption

    def close(self) -> None:
        if self._candidate:
            self._candidate.close()
            self._candidate = None

    def _refusal(self, wanted: Release) -> Fault | None:
        return self._host_fault[1] if self._host_fault else self._store.record.rejection(wanted)

    def _install(self, wanted: Release) -> None:
        try:
            if not self._candidate:
                self._candidate = Candidate(wanted, self._store, self._settings, self._client, self._wake)
            if not (predictor := self._candidate.advance()):
                return
            self.selector.activate(wanted, predictor)
        except UpdateError as error:
            self._store.commit_or_defer(self._store.record.rejecting(wanted, error.fault))
        except OSError as error:
            fault = UpdateError(Cause.STORAGE, describe(error)).fault
            self._host_fault = (wanted, fault, time.monotonic() + RETRY_S)
        self.close()
