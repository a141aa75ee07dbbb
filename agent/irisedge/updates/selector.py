"""Which of the models on disk score visits: the active one, its baseline during probation, and a shadow."""

import contextlib
import logging

from irisedge.core.errors import IrisEdgeError, SettingsError
from irisedge.core.logs import ThrottledWarning
from irisedge.model.predictor import Predictor
from irisedge.settings import Settings
from irisedge.updates.crash_marker import CrashMarker, GuardedPredictor, remove_stale_markers
from irisedge.updates.messages import Fault, UpdateError
from irisedge.updates.probation import Probation
from irisedge.updates.record import InstalledModel
from irisedge.updates.store import Store

log = logging.getLogger(__name__)


class ModelSelector:
    """The active model is the latest in the record that loads and has not failed probation."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.models: tuple[Predictor, ...] = ()  # the active one first
        self.probation: Probation | None = None
        self.shadow: Probation | None = None
        self.corruption: Fault | None = None
        self._store, self._settings = store, settings
        self._loaded: dict[str, GuardedPredictor] = {}
        self._warn = ThrottledWarning(log)
        try:
            # Even under a pushed model: the day that it is needed is too late to find it missing.
            self._configured = Predictor.load(settings.model) if settings.model else None
        except IrisEdgeError as error:
            raise SettingsError(str(error)) from None
        self.select()

    @property
    def probations(self) -> list[Probation]:
        return [probation for probation in (self.probation, self.shadow) if probation]

    def select(self) -> None:
        """Apply the verdicts of probation, load what the record then names, and unload the rest."""
        active = self._select_pushed() or self._load_configured()
        shadow = self._select_shadow(active)
        models: dict[str, Predictor] = {}
        for model in filter(None, (active, self.probation.baseline if self.probation else None, shadow)):
            models.setdefault(model.id, model)
        self.models = tuple(models.values())
        self._loaded = {key: model for key, model in self._loaded.items() if key in models}
        if self._configured and self._configured.id not in models:
            self._configured = None
        if self._store.is_saved:  # else a restart needs the count, to reach the same verdict
            remove_stale_markers(self._store.folder, (probation.marker for probation in self.probations))

    def _select_pushed(self) -> Predictor | None:
        while entry := self._store.record.active:
            if not (self.probation and self.probation.is_for(entry)):
                self.probation = None if entry.proven else self._begin(entry, self._load_baseline())
            marker = None
            if self.probation and not self.probation.ended:
                if fault := self.probation.fault:
                    self._reject(entry, fault)
                    self._store.commit_or_defer(self._store.record.without({entry.id}))
                    continue
                marker = self._record_progress(entry, self.probation)
            if model := self._load(entry.id, marker):
                return model
        self.probation = None
        return None

    def _record_progress(self, entry: InstalledModel, probation: Probation) -> CrashMarker | None:
        """Returns the crash marker, unless the model has now passed."""
        has_answered = entry.has_answered or probation.totals.candidate_answered > 0
        entry = entry.model_copy(update={"has_answered": has_answered, "proven": probation.passed})
        self._store.commit_or_defer(self._store.record.activating(entry))
        if entry.proven:
            probation.end()
        return None if entry.proven else probation.marker

    def _select_shadow(self, active: Predictor | None) -> Predictor | None:
        entry = self._store.record.shadow
        if not (entry and active) or entry.id == active.id:
            self.shadow = None
            return None
        if not (self.shadow and self.shadow.is_for(entry) and self.shadow.totals.baseline == active.id):
            self.shadow = self._begin(entry.model_copy(update={"allow_fewer_answers": True}), active)
        if fault := self.shadow.fault:
            self._reject(entry, fault)
            self._store.update(shadow=None)
        elif model := self._load(entry.id, self.shadow.marker):
            return model
        self.shadow = None
        return None

    def _begin(self, entry: InstalledModel, baseline: Predictor | None) -> Probation:
        return Probation(self._store, entry, baseline, self._settings.counts_only)

    def _load_baseline(self) -> Predictor | None:
        """Prefers a model that is known to answer here, so that one bad push cannot excuse the next."""
        earlier = self._store.record.models[1:]
        known = (self._load(entry.id) for entry in earlier if entry.proven or entry.has_answered)
        unknown = (self._load(entry.id) for entry in reversed(earlier))
        return next(filter(None, known), None) or self._load_configured() or next(filter(None, unknown), None)

    def _load(self, model: str, marker: CrashMarker | None = None) -> Predictor | None:
        if model not in self._loaded:
            try:
                with marker or contextlib.nullcontext():
                    self._loaded[model] = self._store.load(model)
            except UpdateError as error:  # not the model's fault, so it may be fetched again
                log.warning("left model %.12s: %s", model, error)
                self.corruption = error.fault
                self._store.commit_or_defer(self._store.record.without({model}))
                if (shadow := self._store.record.shadow) and shadow.id == model:
                    self._store.update(shadow=None)
                return None
        self._loaded[model].marker = marker
        return self._loaded[model]

    def _load_configured(self) -> Predictor | None:
        if self._settings.model and not self._configured:
            try:
                self._configured = Predictor.load(self._settings.model)
            except IrisEdgeError as error:
                self._warn(str(error))
        return self._configured

    def _reject(self, entry: InstalledModel, fault: Fault) -> None:
        log.warning("left model %.12s: %s", entry.id, fault)
        self._store.commit_or_defer(self._store.record.rejecting(entry, fault))
