"""Applying remote settings: the agent starts again with them, and goes back unless it comes up healthy.

Settings that change the picture then stay on probation, until visits show that the kiosk can still see.
"""

import logging
import threading
import time
from collections import deque

from irisedge.core.errors import SettingsError, describe
from irisedge.core.terms import CameraState
from irisedge.settings import KioskSettings, Settings, SourceSettings
from irisedge.updates.allowed_settings import PRIVACY, apply_settings, still_valid
from irisedge.updates.desired import Assignment
from irisedge.updates.messages import Cause, Fault, SettingValues, UpdateError
from irisedge.updates.picture_probation import (
    RECENT_VISITS,
    PictureProbation,
    is_same_picture,
    usual_scorer,
    with_earlier_picture,
)
from irisedge.updates.record import (
    MAX_REJECTIONS,
    EarlierPicture,
    SettingsLayers,
    SettingsRejection,
    SettingsTrial,
)
from irisedge.updates.startup_check import StartupCheck
from irisedge.updates.status import SettingsStatus
from irisedge.updates.store import Store
from irisedge.visits.scorer import VisitResult

log = logging.getLogger(__name__)


def settings_in_force[Local: KioskSettings](local: Local) -> Local:
    """`local` with the remote settings that its state folder holds. Writes nothing."""
    return _with_layers(local, Store(local.state_dir / "models").record.settings)


def _with_layers[Local: KioskSettings](local: Local, layers: SettingsLayers) -> Local:
    return apply_settings(local, still_valid(local, layers.merged(local.group)))


class RemoteSettings:
    """Outlives the agent's restarts within one process.

    The agent builds itself from `start()`, calls `observe` at each tick, and starts again between visits when
    `restart_wanted` is set, or when it raises and `undo` returns True. `step` runs on the updater's thread.
    """

    def __init__(self, local: Settings) -> None:
        self.local = self.settings = local
        self.store = Store(local.state_dir / "models")
        self.restart_wanted = False
        self.updater_thread: threading.Thread | None = None
        self._values: SettingValues = {}
        self._check: StartupCheck | None = None
        self._probation: PictureProbation | None = None
        self._recent: deque[str | None] = deque(maxlen=RECENT_VISITS)  # for `usual_scorer`
        self._refusal: Fault | None = None  # of the assigned settings
        self._unusable: Fault | None = None  # accepted settings that the agent can no longer start with
        if (trial := self.store.record.settings_trial) and trial.in_progress:
            self._roll_back(trial.previous, "the agent died while it tried them")

    @property
    def on_trial(self) -> bool:
        return self._check is not None

    @property
    def has_verdict(self) -> bool:
        """Whether the visits so far decide the picture's probation."""
        probation = self._probation
        return probation is not None and (probation.passed or probation.failed)

    def start(self) -> Settings:
        """The settings for the run that begins now."""
        self._join_updater()
        record, trial = self.store.record, self.store.record.settings_trial
        values = record.settings.merged(self.local.group)
        if self._unusable:
            values = {key: value for key, value in values.items() if key in PRIVACY}
        self._values = still_valid(self.local, values)
        last_run, self.settings = self.settings, apply_settings(self.local, self._values)
        if not is_same_picture(last_run, self.settings):
            self._recent.clear()
        self.restart_wanted, self._check, self._probation = False, None, self._start_probation()
        if trial:
            before = trial.previous.merged(self.local.group)
            needs_camera = any(before.get(key) != values.get(key) for key in SourceSettings.model_fields)
            self._check = StartupCheck(needs_camera, self.settings.stall_s, time.monotonic())
            self._mark_in_progress(True)
        return self.settings

    def observe(self, camera: CameraState) -> None:
        if check := self._check:
            check.observe(camera, time.monotonic())

    def count_visit(self, result: VisitResult) -> None:
        self._recent.append(result.model.id if result.frames else None)
        if probation := self._probation:
            probation.count_visit(result)

    def undo(self, error: Exception) -> bool:
        """The run has raised. True if remote settings may be why, and the next `start` goes without them."""
        self._join_updater()
        if trial := self.store.record.settings_trial:
            self._roll_back(trial.previous, describe(error) or type(error).__name__)
            return True
        if isinstance(error, SettingsError) and self._values.keys() - PRIVACY:
            self._unusable = UpdateError(Cause.UNHEALTHY, describe(error)).fault
            return True
        return False

    def stop_cleanly(self) -> None:
        self._mark_in_progress(False)

    def step(self, assigned: Assignment) -> None:
        if not self.restart_wanted:
            self._judge_trial()
        if not (self.restart_wanted or self.on_trial):
            self._judge_picture()
        if not self.restart_wanted:
            self._follow(assigned)

    def status(self) -> SettingsStatus:
        layers, fault = self.store.record.settings, self._refusal or self._unusable
        status = SettingsStatus(
            values=self._values,
            from_device=tuple(key for key in self._values if layers.device and key in layers.device.values),
            fault=fault,
            device_push=layers.pushes[0],
            group_push=layers.pushes[1],
        )
        if self.restart_wanted or (self._check and self._check.verdict != "camera_unused"):
            return status.model_copy(update={"state": "trying"})
        if fault:
            state = "rolled_back" if fault.reason == Cause.UNHEALTHY else "refused"
            return status.model_copy(update={"state": state})
        return status

    def _join_updater(self) -> None:
        """A run's end does not wait for a slow step, but two threads must never write the store."""
        if self.updater_thread:
            self.updater_thread.join()

    def _judge_trial(self) -> None:
        if not (self._check and (trial := self.store.record.settings_trial)):
            return
        verdict = self._check.verdict
        if verdict == "healthy":
            self.store.update(settings_trial=None)
            self._check = None
        elif verdict == "unhealthy":
            self._roll_back(trial.previous, f"the camera was still {self._check.camera_fault}")
        else:
            self._mark_in_progress(verdict == "pending")

    def _start_probation(self) -> PictureProbation | None:
        if not (earlier := self.store.record.earlier_picture):
            return None
        settings = _with_layers(self.local, earlier.settings)
        if is_same_picture(settings, self.settings):  # the change has been undone
            self._recent.extend([earlier.scored_by] * RECENT_VISITS)  # what was known of it still holds
            self.store.update(earlier_picture=None)
            return None
        return PictureProbation(settings, self.settings, earlier.scored_by)

    def _judge_picture(self) -> None:
        record = self.store.record
        if not (self._probation and record.earlier_picture):
            return
        if self._probation.failed:
            layers = with_earlier_picture(record.settings, record.earlier_picture.settings)
            self._roll_back(layers, "most views were refused, so the earlier camera settings are back")
        elif self._probation.passed:
            self.store.update(earlier_picture=None)
            self._probation = None

    def _follow(self, assigned: Assignment) -> None:
        """A layer that is refused does not hold the other back."""
        current, group = self.store.record.settings, self.settings.group
        device = assigned.device_settings or current.device
        kept = current.group if current.group_name == group else None
        shared = assigned.group_settings or kept
        self._refusal = None
        for own, groups in ((device, shared), (device, kept), (current.device, shared)):
            layers = SettingsLayers(device=own, group=groups, group_name=groups and group)
            try:
                if layers != current:
                    self._try(layers)
                return
            except UpdateError as error:
                self._refusal = self._refusal or error.fault

    def _try(self, layers: SettingsLayers) -> None:
        record = self.store.record
        for past in record.settings_rejections:
            if past.pushes == layers.pushes:
                raise UpdateError(past.fault.reason, past.fault.detail)
        if layers.group and "group" in layers.group.values:
            raise UpdateError(Cause.FORBIDDEN_SETTING, "group can only be set for a device")
        values = layers.merged(self.local.group)
        settings = apply_settings(self.local, values)
        differs, trial, earlier = settings != self.settings, record.settings_trial, record.earlier_picture
        if differs and not trial:
            trial = SettingsTrial(previous=record.settings, in_progress=False)
        if not is_same_picture(settings, self.settings):
            earlier = self._last_good_picture()
        changes = {"settings": layers, "settings_trial": trial, "earlier_picture": earlier}
        try:
            self.store.commit(record.model_copy(update=changes))
        except OSError as error:
            raise UpdateError(Cause.STORAGE, describe(error)) from None
        self._unusable, self.restart_wanted = None, differs
        if differs:
            log.info("starting again with the remote settings %s", values)
        else:
            self._values = values

    def _last_good_picture(self) -> EarlierPicture:
        """What a change of the picture would go back to: the present one, unless that has yet to see."""
        record = self.store.record
        earlier, probation = record.earlier_picture, self._probation
        if earlier and not (probation and probation.is_ahead):
            return earlier
        scored_by = usual_scorer(tuple(self._recent)) or (earlier and earlier.scored_by)
        return EarlierPicture(settings=record.settings, scored_by=scored_by)

    def _roll_back(self, layers: SettingsLayers, why: str) -> None:
        log.warning("undid the remote settings: %s", why)
        record, fault = self.store.record, UpdateError(Cause.UNHEALTHY, why).fault
        rejections = (
            SettingsRejection(pushes=record.settings.pushes, fault=fault),
            *record.settings_rejections,
        )
        self.store.update(
            settings=layers, settings_trial=None, settings_rejections=rejections[:MAX_REJECTIONS]
        )
        self.restart_wanted = True

    def _mark_in_progress(self, in_progress: bool) -> None:
        if trial := self.store.record.settings_trial:
            self.store.update(settings_trial=trial.model_copy(update={"in_progress": in_progress}))
