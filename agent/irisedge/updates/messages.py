"""What an operator sends to kiosks, and the faults that a kiosk can find in it."""

import hashlib
import math
from enum import StrEnum
from typing import Annotated, Self

from pydantic import Field, model_validator

from irisedge.core.limits import MODEL_BYTES, MODEL_CHUNK_BYTES
from irisedge.core.names import NAME
from irisedge.delivery.messages import Payload, Versioned

# With three models of the largest size, these keep a deployment within the limit on a message.
MAX_CANARIES = 50
MAX_WITHDRAWN = 16
MAX_EARLIER = 2
MAX_CHUNKS = math.ceil(MODEL_BYTES / MODEL_CHUNK_BYTES)
# A chunk is the unit that is hashed. It travels in parts, to fit brokers that retain at most 64 KB a message.
PARTS_PER_CHUNK = 5
PART_BYTES = MODEL_CHUNK_BYTES // PARTS_PER_CHUNK
MAX_SEQUENCE = 2**53 - 1  # exact in every JSON parser
RANKS = 2**48
MAX_DETAIL_LENGTH = 300

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Name = Annotated[str, Field(pattern=f"^{NAME.pattern}$")]
SequenceNumber = Annotated[int, Field(ge=0, le=MAX_SEQUENCE)]
SettingValues = dict[str, bool | int | float | str]


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def split_chunks(data: bytes, size: int = MODEL_CHUNK_BYTES) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


def rank(device: str, change: str) -> int:
    """A kiosk's position in the rollout order. It differs by change, so that no kiosk is always first."""
    return int(digest(f"{change}/{device}".encode()), 16) % RANKS


class Release(Payload):
    """A model file, as one push offered it."""

    id: Digest = Field(description="SHA-256 of the file.")
    size: int = Field(gt=0)
    chunks: tuple[Digest, ...] = Field(description="SHA-256 of each chunk.")
    push: SequenceNumber = Field(description="The push's first sequence number. A kiosk tries a push once.")
    in_parts: bool = Field(False, description="Each chunk is published in parts. If not, only whole.")
    allow_fewer_answers: bool = Field(False, description="Probation does not compare how often it answers.")

    @classmethod
    def of(cls, data: bytes, push: int) -> Self:
        chunks = tuple(map(digest, split_chunks(data)))
        return cls(id=digest(data), size=len(data), chunks=chunks, push=push, in_parts=True)

    @model_validator(mode="after")
    def _chunks_make_up_size(self) -> Self:
        if not 0 <= len(self.chunks) * MODEL_CHUNK_BYTES - self.size < MODEL_CHUNK_BYTES:
            raise ValueError(f"{len(self.chunks)} chunks do not make {self.size} bytes")
        return self


class SettingsRelease(Payload):
    """All the remote settings of a group or a device, as one `fleet set` left them."""

    values: SettingValues
    push: SequenceNumber = Field(description="The change's first sequence number. A kiosk tries it once.")

    @property
    def id(self) -> str:
        return f"settings-{self.push}"


class Wave(Payload):
    """The kiosks that an unfinished push has reached."""

    canaries: tuple[Name, ...] = Field((), max_length=MAX_CANARIES)
    ranks_below: int = Field(0, ge=0, le=RANKS)

    def reaches(self, device: str, change: str) -> bool:
        return device in self.canaries or rank(device, change) < self.ranks_below


class Deployment(Versioned):
    """The desired state of a group or of a device. A signature covers all of it."""

    topic: str = Field(description="Where it is published, which names the fleet and the target.")
    sequence: SequenceNumber = Field(description="A kiosk takes only a higher one than it has seen.")
    model: Release | None = Field(description="Null: a device follows its group; a group keeps what it has.")
    wave: Wave | None = Field(None, description="If set, the other kiosks run the first of `earlier`.")
    earlier: tuple[Release | None, ...] = Field(
        (), max_length=MAX_EARLIER, description="What `model` was before, latest first."
    )
    withdrawn: tuple[Digest, ...] = Field(
        (), max_length=MAX_WITHDRAWN, description="A kiosk given no model leaves these for its previous one."
    )
    shadow: Release | None = Field(None, description="Scored beside the active model, and never published.")
    shadow_wave: Wave | None = Field(None, description="If set, the other kiosks run no shadow model.")
    settings: SettingsRelease | None = Field(None, description="Null: a kiosk keeps the ones that it has.")
    settings_wave: Wave | None = Field(None, description="If set, the other kiosks use `earlier_settings`.")
    earlier_settings: SettingsRelease | None = None

    @classmethod
    def empty(cls, topic: str) -> Self:
        return cls(topic=topic, sequence=0, model=None)

    def shadow_for(self, device: str) -> Release | None:
        if self.shadow and self.shadow_wave and not self.shadow_wave.reaches(device, self.shadow.id):
            return None
        return self.shadow

    def settings_for(self, device: str) -> SettingsRelease | None:
        if self.settings and self.settings_wave and not self.settings_wave.reaches(device, self.settings.id):
            return self.earlier_settings
        return self.settings

    def model_for(self, device: str) -> Release | None:
        if self.model and self.wave and not self.wave.reaches(device, self.model.id):
            return self.earlier[0] if self.earlier else None
        return self.model


class SignedDeployment(Versioned):
    """A deployment with its Ed25519 signature."""

    deployment: str = Field(description="A Deployment as JSON text, so that the signed bytes are exact.")
    key: str = Field(pattern=r"^[0-9a-f]{16}$", description="The start of the public key's SHA-256.")
    signature: str = Field(
        pattern=r"^[0-9a-f]{128}$", description="Over `irisedge deployment`, a line feed and that text."
    )


class ChunkIndex(Versioned):
    """Lets the operator's tool list the broker's chunks without downloading them."""

    chunks: int = Field(ge=1, le=MAX_CHUNKS)


class Cause(StrEnum):
    """Why a kiosk ignored a message, refused a model or settings, or rolled them back."""

    MALFORMED = "malformed"
    NEWER_FORMAT = "newer_format"
    UNTRUSTED_KEY = "untrusted_key"
    BAD_SIGNATURE = "bad_signature"
    WRONG_TARGET = "wrong_target"
    REPLAYED = "replayed"
    OVERSIZE = "oversize"
    WRONG_HASH = "wrong_hash"
    STORAGE = "storage"
    INVALID_MODEL = "invalid_model"
    WRONG_ANSWERS = "wrong_answers"
    TOO_SLOW = "too_slow"
    TIMED_OUT = "timed_out"
    CRASHED = "crashed"
    VISIT_ERRORS = "visit_errors"
    AGENT_CRASHES = "agent_crashes"
    FEWER_ANSWERS = "fewer_answers"
    CORRUPT_FILE = "corrupt_file"
    FORBIDDEN_SETTING = "forbidden_setting"
    INVALID_SETTING = "invalid_setting"
    LOOSER_PRIVACY = "looser_privacy"
    UNHEALTHY = "unhealthy"


class Fault(Payload):
    reason: Cause
    detail: str = Field(max_length=MAX_DETAIL_LENGTH)

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"


class Ignored(Fault):
    message: Digest = Field(description="SHA-256 of the message.")


class UpdateError(Exception):
    """A deployment, a model or a setting was refused. `fault` is what the kiosk reports."""

    def __init__(self, reason: Cause, detail: str) -> None:
        self.fault = Fault(reason=reason, detail=detail[:MAX_DETAIL_LENGTH])
        super().__init__(str(self.fault))
