"""Which of the models on disk should serve: the latest that loads and has not failed probation."""

import logging
from collections.abc import Container

from irisedge.core.errors import IrisEdgeError, SettingsError
from irisedge.model.predictor import Predictor
from irisedge.settings import Settings
from irisedge.updates.messages import Fault, Release, UpdateError
from irisedge.updates.probation import Probation, remove_stale_markers
from irisedge.updates.record import InstalledModel
from irisedge.updates.store import Store

log = logging.getLogger(__name__)


class ModelSelector:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.predictor: Predictor | None = None
        self.probation: Probation | None = None
        self.corruption: Fault | None = None
        self._store, self._configured = store, settings.model
        try:
            # Even under a pushed model: the day that it is needed is too late to find it missing.
            configured = Predictor.load(settings.model) if settings.model else None
        except IrisEdgeError as error:
            raise SettingsError(str(error)) from None
        self.predictor = self._load_installed() or configured

    def activate(self, release: Release, predictor: Predictor) -> None:
        """Raises `OSError`, and changes nothing, if a restart would not remember it."""
        self._store.commit(self._store.record.activating(InstalledModel(id=release.id, push=release.push)))
        self.predictor, self.corruption = predictor, None
        self._begin_probation()

    def return_to(self, entry: InstalledModel, release: Release) -> None:
        """An installed model needs no download, no trial and no room on the disk."""
        record = self._store.record
        self._store.commit_or_defer(record.activating(entry.model_copy(update={"push": release.push})))
        if entry != record.active:
            self._reload()

    def withdraw(self, models: Container[str]) -> None:
        before = self._store.record.active
        self._store.commit_or_defer(self._store.record.without(models))
        if self._store.record.active != before:
            self._reload()

    def check_probation(self) -> None:
        entry = self._store.record.on_probation
        if not (entry and self.probation):
            return
        if self.probation.fault:
            self._reject(entry, self.probation.fault)
            self._reload()
        elif self.probation.passed:
            self._store.commit_or_defer(
                self._store.record.activating(entry.model_copy(update={"proven": True}))
            )
            self._begin_probation()

    def _reload(self) -> None:
        self.predictor = self._load_installed() or self._load_configured()

    def _load_installed(self) -> Predictor | None:
        while True:
            self._begin_probation()  # first, because loading may be what crashes
            if not (entry := self._store.record.active):
                return None
            if self.probation and self.probation.fault:
                self._reject(entry, self.probation.fault)
                continue
            try:
                return self._store.load(entry.id)
            except UpdateError as error:  # not the model's fault, so it may be fetched again
                log.warning("left model %.12s: %s", entry.id, error)
                self.corruption = error.fault
                self._store.commit_or_defer(self._store.record.without({entry.id}))

    def _load_configured(self) -> Predictor | None:
        try:
            return Predictor.load(self._configured) if self._configured else None
        except IrisEdgeError as error:
            log.warning("%s", error)
            return None

    def _reject(self, entry: InstalledModel, fault: Fault) -> None:
        log.warning("left model %.12s: %s", entry.id, fault)
        self._store.commit_or_defer(self._store.record.rejecting(entry, fault))

    def _begin_probation(self) -> None:
        if self.probation:
            self.probation.exit_cleanly()
        entry = self._store.record.on_probation
        self.probation = Probation(self._store.folder, entry) if entry else None
        if self._store.is_saved:  # else a restart needs the count, to reach the same verdict
            remove_stale_markers(self._store.folder, self.probation)
