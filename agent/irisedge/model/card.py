"""What a model file says about itself: JSON, under one key of the ONNX metadata.

A card holds settings and totals. Nothing in it comes from any one person's image.
"""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from irisedge.core.errors import IrisEdgeError, describe_invalid
from irisedge.core.terms import Spectrum
from irisedge.model.gates import Gates, QualityLimits
from irisedge.vision.crop import Crop

FORMAT = 2
METADATA_KEY = "irisedge.card"
MAX_NAME = 100
STARTER = "starter"
SURE = 0.9

Share = Annotated[float, Field(ge=0, le=1)]


class CardSection(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Estimate(CardSection):
    """A figure with its 95% interval, bootstrapped by subject."""

    value: Share
    low: Share
    high: Share

    def __str__(self) -> str:
        return f"{self.value:.1%} ({self.low:.1%} to {self.high:.1%})"


class SexRates(CardSection):
    """Of one sex's held-out images, the shares answered rightly and wrongly. The rest are undetermined."""

    right: Share
    wrong: Share
    people: int


class AnswerRates(CardSection):
    """What it takes to correct a count of answers for the model's errors."""

    female: SexRates
    male: SexRates
    own_sensor: bool  # measured on the user's one sensor, and not across others


class Figures(CardSection):
    """Accuracies count an image that got no score as wrong."""

    method: str
    images: int
    subjects: int
    scored: Share  # of images: an eye was found, and passed the quality limits
    accuracy: Estimate
    balanced_accuracy: Estimate
    female_accuracy: Share | None
    male_accuracy: Share | None
    person_accuracy: Estimate  # with all of a person's images fused
    auc: Share | None
    calibration_error: Share | None
    answered: Share  # of images: scored, and outside the abstention band
    answered_accuracy: Share | None
    accuracy_with_abstentions_wrong: Share
    female_answers: SexRates | None = None  # these four are not in format 1
    male_answers: SexRates | None = None
    female_sure: SexRates | None = None  # of the answers whose confidence is SURE or more
    male_sure: SexRates | None = None

    @property
    def is_better_than_chance(self) -> bool:
        """Whether balanced accuracy's whole interval is above that of guessing on the scored images."""
        return self.balanced_accuracy.low > self.scored / 2

    def to_json(self) -> dict[str, Any]:
        """Flat, with each interval beside its figure."""
        flat: dict[str, Any] = {}
        for name, value in self:
            if isinstance(value, Estimate):
                flat |= {name: value.value, f"{name}_interval": [value.low, value.high]}
            else:
                flat[name] = value.model_dump() if isinstance(value, SexRates) else value
        return flat


class Population(CardSection):
    images: int
    women: int
    men: int
    digests: tuple[str, ...]  # one for all the images of each manifest, to know it again


class NoveltyScale(CardSection):
    """The usual range of the graph's `novelty` on held-out images. Beyond it, confidence is lowered."""

    typical: float
    spread: float = Field(gt=0)


class Calibration(CardSection):
    """The graph gives `log_odds = slope * score + offset`, for equal numbers of women and men."""

    slope: float
    offset: float
    # An answer whose probability for the likelier sex is below this is `undetermined`.
    least_confidence: float = Field(ge=0.5, lt=1)
    target_accuracy: Share | None
    refitted_on: Population | None = None
    novelty: NoveltyScale | None = None  # set if the graph has the outputs `novelty` and `eye_score`


class Card(CardSection):
    format: int = Field(FORMAT, ge=1)
    name: str = Field(min_length=1, max_length=MAX_NAME)
    spectrum: Spectrum
    notes: str = ""
    inputs: tuple[Crop, ...] = Field(min_length=1, max_length=16)
    recipe: dict[str, JsonValue]
    trained_on: Population
    validation: Figures  # on held-out people
    unseen_sources: Figures | None = None  # leave-one-source-out, pooled
    by_source: dict[str, Figures] = {}  # the same for each source, worst first
    calibration: Calibration
    limits: QualityLimits
    takes_masked: bool  # images whose lids and sclera were painted out, as in some ISO records
    quantization_error: float  # the largest difference from the fitted classifier, over its scores' spread
    known_answers: tuple[float, ...] = Field(min_length=1, max_length=16)  # log-odds on `graph.pattern`s

    @property
    def gates(self) -> Gates:
        return Gates(self.limits, self.takes_masked, self.inputs)

    @property
    def is_better_than_chance(self) -> bool:
        return self.validation.is_better_than_chance

    @property
    def answer_rates(self) -> AnswerRates:
        """From the leave-one-source-out figures, if there are any."""
        figures, refitted = self.unseen_sources or self.validation, self.calibration.refitted_on
        people = refitted or self.trained_on
        return AnswerRates(
            female=figures.female_answers or _estimated_rates(figures, figures.female_accuracy, people.women),
            male=figures.male_answers or _estimated_rates(figures, figures.male_accuracy, people.men),
            own_sensor=refitted is not None or not (self.unseen_sources or self.name == STARTER),
        )

    def was_fitted_on(self, population: Population) -> bool:
        """True only for the very same set of images. A card cannot know a part of one, nor a person."""
        fitted = (self.trained_on, self.calibration.refitted_on or self.trained_on)
        return any(digest in one.digests for one in fitted for digest in population.digests)

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str]) -> Self:
        if METADATA_KEY not in metadata:
            raise IrisEdgeError("an ONNX file with no irisedge model card; make one with `irisedge train`")
        text = metadata[METADATA_KEY]
        try:
            # The version comes first: a newer card's other fields may mean anything.
            version = json.loads(text)["format"]
            if version > FORMAT:
                raise IrisEdgeError(
                    f"model format {version} is newer than this irisedge reads ({FORMAT}); upgrade irisedge"
                )
            return cls.model_validate_json(text)
        except ValidationError as error:
            raise IrisEdgeError(f"the model card is invalid: {describe_invalid(error)}") from error
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise IrisEdgeError("the model card is not JSON with a format version") from error


def _estimated_rates(figures: Figures, accuracy: float | None, people: int) -> SexRates:
    """Format 1 has abstention only for both sexes together, so this takes it to be alike for each."""
    right, accuracy = figures.accuracy_with_abstentions_wrong, accuracy or 0.0
    right_kept = right / max(figures.accuracy.value, 1e-4)
    wrong_kept = (figures.answered - right) / max(figures.scored - figures.accuracy.value, 1e-4)
    return SexRates(
        right=round(accuracy * min(right_kept, 1), 4),
        wrong=round(max(figures.scored - accuracy, 0) * min(max(wrong_kept, 0), 1), 4),
        people=min(people, figures.subjects),
    )
