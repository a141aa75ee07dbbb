"""What an operator and a kiosk tell each other about models."""

import hashlib
import math
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from irisedge.core.limits import MODEL_BYTES, MODEL_CHUNK_BYTES
from irisedge.core.names import NAME
from irisedge.delivery.messages import Payload, Versioned

# With three models of the largest size, these keep a deployment within the limit on a message.
MAX_CANARIES = 50
MAX_WITHDRAWN = 16
MAX_EARLIER = 2
MAX_CHUNKS = math.ceil(MODEL_BYTES / MODEL_CHUNK_BYTES)
MAX_SEQUENCE = 2**53 - 1  # exact in every JSON parser
RANKS = 2**48
MAX_DETAIL_LENGTH = 300

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Name = Annotated[str, Field(pattern=f"^{NAME.pattern}$")]
SequenceNumber = Annotated[int, Field(ge=0, le=MAX_SEQUENCE)]


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def split_chunks(data: bytes) -> list[bytes]:
    return [data[start : start + MODEL_CHUNK_BYTES] for start in range(0, len(data), MODEL_CHUNK_BYTES)]


def rank(device: str, model: str) -> int:
    """A kiosk's position in the rollout order. It differs by model, so that no kiosk is always first."""
    return int(digest(f"{model}/{device}".encode()), 16) % RANKS


class Release(Payload):
    """A model file, as one push offered it."""

    id: Digest = Field(description="SHA-256 of the file.")
    size: int = Field(gt=0)
    chunks: tuple[Digest, ...] = Field(description="SHA-256 of each chunk.")
    push: SequenceNumber = Field(description="The push's first sequence number. A kiosk tries a push once.")

    @classmethod
    def of(cls, data: bytes, push: int) -> Self:
        return cls(id=digest(data), size=len(data), chunks=tuple(map(digest, split_chunks(data))), push=push)

    @model_validator(mode="after")
    def _chunks_make_up_size(self) -> Self:
        if not 0 <= len(self.chunks) * MODEL_CHUNK_BYTES - self.size < MODEL_CHUNK_BYTES:
            raise ValueError(f"{len(self.chunks)} chunks do not make {self.size} bytes")
        return self


class Wave(Payload):
    """The kiosks that an unfinished push has reached."""

    canaries: tuple[Name, ...] = Field((), max_length=MAX_CANARIES)
    ranks_below: int = Field(0, ge=0, le=RANKS)

    def reaches(self, device: str, model: str) -> bool:
        return device in self.canaries or rank(device, model) < self.ranks_below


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

    def model_for(self, device: str) -> Release | None:
        if self.model and self.wave and not self.wave.reaches(device, self.model.id):
            return self.earlier[0] if self.earlier else None
        return self.model


class SignedDeployment(Versioned):
    """A deployment with its Ed25519 signature."""

    deployment: str = Field(description="A Deployment as JSON text, so that the signed bytes are exact.")
    key: str = Field(pattern=r"^[0-9a-f]{16}$", description="The start of the public key's SHA-256.")
    signature: str = Field(pattern=r"^[0-9a-f]{128}$")


class ChunkIndex(Versioned):
    """Lets the operator's tool list the broker's chunks without downloading them."""

    chunks: int = Field(ge=1, le=MAX_CHUNKS)


class Cause(StrEnum):
    """Why a kiosk ignored a message, refused a model or left one."""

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
    CORRUPT_FILE = "corrupt_file"


class Fault(Payload):
    reason: Cause
    detail: str = Field(max_length=MAX_DETAIL_LENGTH)

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"


class Ignored(Fault):
    message: Digest = Field(description="SHA-256 of the message.")


class UpdateError(Exception):
    """A deployment or a model was refused. `fault` is what the kiosk reports."""

    def __init__(self, reason: Cause, detail: str) -> None:
        self.fault = Fault(reason=reason, detail=detail[:MAX_DETAIL_LENGTH])
        super().__init__(str(self.fault))


Step = Literal["waiting_for_model", "active", "downloading", "checking", "ready", "refused", "rolled_back"]


class ModelStatus(Versioned):
    """The model that answers visits, and how far any update has come."""

    active: Digest | None = Field(description="SHA-256 of the model file in use.")
    name: str | None = None
    state: Step = Field(description="`ready` waits for a visit to end.")
    probation: bool = Field(False, description="Errors or crashes would bring back the model before it.")
    wanted: Digest | None = Field(None, description="The model that the desired state gives this kiosk.")
    progress: float | None = Field(None, ge=0, le=1, description="The share that has been downloaded.")
    fault: Fault | None = Field(None, description="Why a model was refused or left.")
    ignored: tuple[Ignored, ...] = Field((), description="Desired state that was not taken, and why.")
    group: Name
    pinned: bool = Field(False, description="The device's own state overrides its group's.")
    group_sequence: SequenceNumber = 0
    device_sequence: SequenceNumber = 0
