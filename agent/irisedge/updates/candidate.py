"""Installing one model: size check, download, trial. No step blocks, so any can be cancelled."""

from collections.abc import Callable
from typing import Literal

from irisedge.core.limits import MEGABYTE, MODEL_BYTES
from irisedge.delivery.client import MqttClient
from irisedge.settings import Settings
from irisedge.updates.download import Download
from irisedge.updates.messages import Cause, Release, UpdateError
from irisedge.updates.store import Store
from irisedge.updates.topics import FleetTopics
from irisedge.updates.trial import Trial


class Candidate:
    """Raises `UpdateError` for a fault of the model, and `OSError` for one of this host."""

    def __init__(
        self, release: Release, store: Store, settings: Settings, client: MqttClient, wake: Callable[[], None]
    ) -> None:
        if release.size > MODEL_BYTES:
            limit = f"{MODEL_BYTES / MEGABYTE:g} MB"
            raise UpdateError(Cause.OVERSIZE, f"{release.size:,} bytes is over the limit of {limit}")
        self.release = release
        self._settings, self._path = settings, store.path(release.id)
        self._trial: Trial | None = None
        self.download = Download(release, self._path, client, FleetTopics(settings.prefix), wake)

    @property
    def step(self) -> Literal["downloading", "checking"]:
        return "checking" if self._trial else "downloading"

    def advance(self) -> bool:
        """True once the file is on the disk and has passed its trial."""
        if self._trial:
            return self._trial.passed()
        if self.download.advance():
            settings = self._settings
            self._trial = Trial(self._path, settings.model_latency_limit_ms, settings.model_check_timeout_s)
        return False

    def close(self) -> None:
        self.download.close()
        if self._trial:
            self._trial.close()
