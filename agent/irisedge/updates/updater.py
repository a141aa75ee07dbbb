"""The agent's side of updates, across three threads.

The network thread verifies deployments. The updater's thread downloads, checks and selects models.
The worker thread switches to the selected models, only between visits.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Sequence
from typing import Self

from irisedge.core.errors import IrisEdgeError, SettingsError
from irisedge.core.logs import ThrottledWarning
from irisedge.core.memory import return_freed_memory
from irisedge.delivery.client import Message, MqttClient
from irisedge.model import card
from irisedge.model.predictor import Predictor
from irisedge.updates.desired import Assignment, DesiredState
from irisedge.updates.keys import keyring, read_public_key
from irisedge.updates.reconciler import InstallProgress, Reconciler
from irisedge.updates.remote_settings import RemoteSettings
from irisedge.updates.status import PROTOCOL, ModelStatus, ShadowStatus
from irisedge.updates.topics import FleetTopics
from irisedge.visits.scorer import VisitResult

log = logging.getLogger(__name__)

CLOSE_WAIT_S = 0.4
POLL_S = 0.2
PUBLISH_TOTALS_S = 1
SAVE_TOTALS_S = 60


class Updater:
    """Follows the signed deployments of one kiosk, and publishes its `model` status."""

    def __init__(self, remote: RemoteSettings, client: MqttClient, device_id: str) -> None:
        settings = remote.settings
        try:
            keys = keyring(map(read_public_key, settings.trusted_key))
        except IrisEdgeError as error:
            raise SettingsError(str(error)) from None
        topics = FleetTopics(settings.prefix)
        self._remote, self._store, self._settings = remote, remote.store, settings
        self._client, self._device = client, device_id
        self._device_topic, self._group_topic = topics.device(device_id), topics.group(settings.group)
        self._status_topic = topics.kiosk(device_id, "model")
        self._woken, self._closing = threading.Event(), threading.Event()
        self._visits: deque[Sequence[VisitResult] | None] = deque()  # None ends a block of counts
        self._released_at, self._saved_at = 0.0, time.monotonic()
        self._is_polling = False
        self._reported: ModelStatus | None = None
        self._reported_steps: list[str] = []
        self._warn = ThrottledWarning(log)
        self._thread = threading.Thread(target=self._run, name="updates", daemon=True)

        self._desired = DesiredState.restore(keys, self._store.record.accepted)
        self._reconciler = Reconciler(self._store, settings, client, self._woken.set)
        self._selector = self._reconciler.selector
        self.models: tuple[Predictor, ...] = self._selector.models  # all score a visit; the first answers

    def __enter__(self) -> Self:
        # The device's first, so that a pin is known before the group's model is fetched.
        self._client.subscribe(self._device_topic, self._receive)
        self._client.subscribe(self._group_topic, self._receive)
        self._thread.start()
        self._remote.updater_thread = self._thread
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._closing.set()
        self._woken.set()
        self._thread.join(CLOSE_WAIT_S)
        if not (failure or self._thread.is_alive()):
            self._remote.stop_cleanly()

    def between_visits(self) -> None:
        if self.models != (selected := self._selector.models):
            self.models = selected
            self._woken.set()

    def record_visit(self, results: Sequence[VisitResult]) -> None:
        """`results` has one result for each of `models`."""
        self._remote.count_visit(results[0])
        if self._remote.has_verdict:
            self._woken.set()
        if running := [probation for probation in self._selector.probations if not probation.ended]:
            self._visits.append(results)
            # A shadow answers nobody, so its visits can wait for the next poll.
            if not (self._is_polling and running == [self._selector.shadow]):
                self._woken.set()

    def release_totals(self) -> None:
        """In counts-only mode: a `counts` message has just reported every woman and man so far."""
        self._visits.append(None)
        self._woken.set()

    def _receive(self, message: Message) -> None:
        self._desired = self._desired.after(message.topic, message.payload)
        if ignored := self._desired.ignored.get(message.topic):
            self._warn(f"ignored desired state on {message.topic}: {ignored.reason}")
        self._woken.set()

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                self._step(self._desired)
            except Exception as error:  # this thread must survive, or no fix could be deployed
                self._warn(f"updates: {type(error).__name__}: {error}")
                self._reconciler.close()
            has_totals = any(probation.has_unpublished_visits for probation in self._selector.probations)
            self._is_polling = self._remote.on_trial or (has_totals and not self._settings.counts_only)
            must_poll = self._is_polling or self._visits
            self._woken.wait(
                min(POLL_S, self._reconciler.timeout_s) if must_poll else self._reconciler.timeout_s
            )
            self._woken.clear()
        self._reconciler.close()
        self._count_visits()

    def _step(self, desired: DesiredState) -> None:
        self._store.update(accepted=desired.accepted)
        self._count_visits()
        assigned = desired.assignment(self._device, self._device_topic, self._group_topic)
        self._reconciler.step(assigned)
        self._remote.step(assigned)
        if (status := self._status(desired, assigned)) != self._reported:
            self._report(status)

    def _count_visits(self) -> None:
        probations, now, is_last = self._selector.probations, time.monotonic(), self._closing.is_set()
        if not self._settings.counts_only and (is_last or now - self._released_at >= PUBLISH_TOTALS_S):
            self._released_at = now
            self._visits.append(None)
        while self._visits:
            results = self._visits.popleft()
            for probation in probations:
                if results is None:
                    probation.release_totals()
                else:
                    probation.count_visit(results)
        if is_last or now - self._saved_at >= SAVE_TOTALS_S:
            self._saved_at = now
            self._store.update(comparisons=tuple(one.published for one in probations if one.published.visits))

    def _status(self, desired: DesiredState, assigned: Assignment) -> ModelStatus:
        models, selector = self.models, self._selector
        active = models[0] if models else None
        at_rest = InstallProgress("active" if active else "waiting_for_model")
        progress = self._reconciler.progress(assigned.model) or at_rest
        is_swapping = models[:1] != selector.models[:1]
        probation = None if is_swapping else selector.probation
        return ModelStatus(
            active=active and active.id,
            name=active and active.card.name,
            state="ready" if is_swapping else progress.step,
            probation=bool(probation and not probation.ended),
            wanted=assigned.model and assigned.model.id,
            progress=progress.downloaded,
            fault=progress.fault or selector.corruption,
            ignored=tuple(desired.ignored.values()),
            group=self._settings.group,
            pinned=assigned.pinned,
            group_sequence=desired.sequence(self._group_topic),
            device_sequence=desired.sequence(self._device_topic),
            protocol=PROTOCOL,
            model_format=card.FORMAT,
            answer_rates=active and active.card.answer_rates,
            comparison=probation and probation.published,
            shadow=self._shadow_status(assigned, models),
            settings=self._remote.status(),
        )

    def _shadow_status(self, assigned: Assignment, models: Sequence[Predictor]) -> ShadowStatus | None:
        if not assigned.shadow:
            return None
        scoring = next((model for model in models if model.id == assigned.shadow.id), None)
        at_rest = InstallProgress("active" if scoring else "ready" if models else "waiting_for_model")
        progress = self._reconciler.progress(assigned.shadow) or at_rest
        return ShadowStatus(
            model=assigned.shadow.id,
            name=scoring and scoring.card.name,
            state=progress.step,
            progress=progress.downloaded,
            fault=progress.fault,
            pinned=assigned.shadow_pinned,
            comparison=self._selector.shadow and self._selector.shadow.published,
        )

    def _report(self, status: ModelStatus) -> None:
        before, self._reported = self._reported, status
        self._client.publish_retained(self._status_topic, status.encode())
        if status.state == "refused" and status.fault != (before and before.fault):
            log.warning("refused model %.12s: %s", status.wanted, status.fault)
        if status.active and status.active != (before and before.active):
            log.info("serving model %.12s (%s)", status.active, status.name)
        steps = [status.state, status.shadow.state if status.shadow else "", *(one.id for one in self.models)]
        if steps != self._reported_steps:
            self._reported_steps = steps
            return_freed_memory()  # a model may just have been swapped out or refused
