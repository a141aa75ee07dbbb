"""The agent's side of updates, across three threads.

The network thread verifies deployments. The updater's thread downloads, checks and selects a model.
The worker thread switches to the selected model, only between visits.
"""

import logging
import threading
from collections import deque
from typing import Self

from irisedge.core.errors import IrisEdgeError, SettingsError
from irisedge.core.logs import ThrottledWarning
from irisedge.core.memory import return_freed_memory
from irisedge.delivery.client import Message, MqttClient
from irisedge.model.predictor import Predictor
from irisedge.settings import Settings
from irisedge.updates.desired import DesiredState, TargetModel
from irisedge.updates.keys import keyring, read_public_key
from irisedge.updates.messages import ModelStatus, Step
from irisedge.updates.reconciler import Reconciler
from irisedge.updates.store import Store
from irisedge.updates.topics import FleetTopics

log = logging.getLogger(__name__)

CLOSE_WAIT_S = 0.4


class Updater:
    def __init__(self, settings: Settings, client: MqttClient, device_id: str) -> None:
        try:
            keys = keyring(map(read_public_key, settings.trusted_key))
        except IrisEdgeError as error:
            raise SettingsError(str(error)) from None
        topics = FleetTopics(settings.prefix)
        self._client, self._device, self._group = client, device_id, settings.group
        self._device_topic, self._group_topic = topics.device(device_id), topics.group(settings.group)
        self._status_topic = topics.kiosk(device_id, "model")
        self._woken, self._closing = threading.Event(), threading.Event()
        self._visits: deque[tuple[str, bool]] = deque()
        self._reported: ModelStatus | None = None
        self._warn = ThrottledWarning(log)
        self._thread = threading.Thread(target=self._run, name="updates", daemon=True)

        self._store = Store(settings.state_dir / "models")
        self._desired = DesiredState.restore(keys, self._store.record.accepted)
        self._reconciler = Reconciler(self._store, settings, client, self._woken.set)
        self._selector = self._reconciler.selector
        self.predictor: Predictor | None = self._selector.predictor

    def __enter__(self) -> Self:
        # The device's first, so that a pin is known before the group's model is fetched.
        self._client.subscribe(self._device_topic, self._receive)
        self._client.subscribe(self._group_topic, self._receive)
        self._thread.start()
        return self

    def __exit__(self, _kind: object, failure: BaseException | None, _trace: object) -> None:
        self._closing.set()
        self._woken.set()
        self._thread.join(CLOSE_WAIT_S)
        crashed = isinstance(failure, Exception) and not isinstance(failure, IrisEdgeError | OSError)
        if (probation := self._selector.probation) and not crashed:
            probation.exit_cleanly()

    def between_visits(self) -> None:
        if self.predictor is not (selected := self._selector.predictor):
            self.predictor = selected
            self._woken.set()

    def record_visit(self, failed: bool) -> None:
        if self._selector.probation and self.predictor:
            self._visits.append((self.predictor.id, failed))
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
            self._woken.wait(self._reconciler.timeout_s)
            self._woken.clear()
        self._reconciler.close()

    def _step(self, desired: DesiredState) -> None:
        self._store.commit_or_defer(self._store.record.model_copy(update={"accepted": desired.accepted}))
        while self._visits:
            model, failed = self._visits.popleft()
            if (probation := self._selector.probation) and probation.model == model:
                probation.count_visit(failed)
        target = desired.target_model(self._device, self._device_topic, self._group_topic)
        self._reconciler.step(target)
        if (status := self._status(desired, target)) != self._reported:
            self._report(status)
            return_freed_memory()  # a model that was swapped out or refused has just been dropped

    def _status(self, desired: DesiredState, target: TargetModel) -> ModelStatus:
        serving = self.predictor
        step, progress, fault = self._reconciler.progress(target.model)
        idle_step: Step = "active" if serving else "waiting_for_model"
        probation = self._selector.probation
        if serving is not self._selector.predictor:
            step = "ready"
        return ModelStatus(
            active=serving.id if serving else None,
            name=serving.card.name if serving else None,
            state=step or idle_step,
            probation=bool(serving and probation and probation.model == serving.id),
            wanted=target.model.id if target.model else None,
            progress=progress and round(progress, 1),  # in tenths, or each chunk would be a message
            fault=fault,
            ignored=tuple(desired.ignored.values()),
            group=self._group,
            pinned=target.pinned,
            group_sequence=desired.sequence(self._group_topic),
            device_sequence=desired.sequence(self._device_topic),
        )

    def _report(self, status: ModelStatus) -> None:
        before, self._reported = self._reported, status
        self._client.publish_retained(self._status_topic, status.encode())
        if status.state == "refused" and status.fault != (before and before.fault):
            log.warning("refused model %.12s: %s", status.wanted, status.fault)
        if status.active and status.active != (before and before.active):
            log.info("serving model %.12s (%s)", status.active, status.name)
