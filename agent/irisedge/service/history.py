"""A kiosk's own past, as totals: what its recent visits are compared with. It outlasts restarts."""

import contextlib
import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel, NonNegativeFloat, ValidationError

from irisedge.core.errors import describe
from irisedge.core.files import write_atomically
from irisedge.core.terms import Sex
from irisedge.service.state import refuse_newer_format

log = logging.getLogger(__name__)

FORMAT = 1
HISTORY_FILE = "history.json"
REMEMBERED_VISITS = 2000
CHANCE_DEVIANCE = 2.0  # its mean where the mix of three answers never varies
WEEK_S = 7 * 86_400
REMEMBERED_WEEKS = 4


class History(BaseModel):
    """Counts fade, so that they weigh about as much as the last `REMEMBERED_VISITS`."""

    format: int = FORMAT
    model: str | None = None  # whose answers these are
    answers: dict[Sex, NonNegativeFloat] = {}
    usual_deviance: NonNegativeFloat = CHANCE_DEVIANCE
    running_s: NonNegativeFloat = 0
    idle_s: NonNegativeFloat = 0  # running time since the last visit
    longest_idle_s: dict[int, NonNegativeFloat] = {}  # by week of running time

    @property
    def visits(self) -> float:
        return sum(self.answers.values())

    def start_afresh(self, model: str) -> None:
        self.model, self.answers, self.usual_deviance = model, {}, CHANCE_DEVIANCE

    def add_answer(self, sex: Sex, deviance: float) -> None:
        self.answers[sex] = self.answers.get(sex, 0) + 1
        fade = min(1, REMEMBERED_VISITS / self.visits)
        self.answers = {answer: count * fade for answer, count in self.answers.items()}
        self.usual_deviance += (deviance - self.usual_deviance) / max(self.visits, REMEMBERED_VISITS / 4)

    def end_idle_time(self) -> None:
        week = int(self.running_s // WEEK_S)
        self.longest_idle_s[week] = max(self.idle_s, self.longest_idle_s.get(week, 0))
        self.longest_idle_s = dict(sorted(self.longest_idle_s.items())[-REMEMBERED_WEEKS:])
        self.idle_s = 0

    def deviance(self, recent: Mapping[Sex, int]) -> float:
        """The G statistic of a test that `recent` and the past have the same mix of answers."""
        pooled = [recent.get(sex, 0) + self.answers.get(sex, 0) for sex in {*recent, *self.answers}]
        apart = _log_likelihood(list(recent.values())) + _log_likelihood(list(self.answers.values()))
        return max(0.0, 2 * (apart - _log_likelihood(pooled)))


def _log_likelihood(counts: Sequence[float]) -> float:
    return sum(count * math.log(count / sum(counts)) for count in counts if count)


def read_history(folder: Path) -> History:
    """A damaged file costs only the time to learn the kiosk's habits again."""
    with contextlib.suppress(OSError, ValidationError):
        text = (folder / HISTORY_FILE).read_bytes()
        refuse_newer_format(folder / HISTORY_FILE, text, FORMAT)
        return History.model_validate_json(text)
    return History()


def save_history(folder: Path, history: History) -> None:
    try:
        write_atomically(folder / HISTORY_FILE, history.model_dump_json().encode())
    except OSError as error:
        log.warning("%s", describe(error))
