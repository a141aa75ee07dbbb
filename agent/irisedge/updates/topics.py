"""The topics that the operator writes and kiosks read."""

import math
from dataclasses import dataclass

from irisedge.core.limits import MODEL_CHUNK_BYTES
from irisedge.delivery.topics import Topics
from irisedge.updates.messages import PART_BYTES


@dataclass(frozen=True)
class FleetTopics(Topics):
    def group(self, name: str) -> str:
        return self.fleet(f"groups/{name}")

    def device(self, name: str) -> str:
        return self.fleet(f"devices/{name}")

    def chunk(self, model: str, number: int) -> str:
        """A whole chunk. Only agents of the first release need it, so it is sent where the broker allows."""
        return self.fleet(f"models/{model}/{number}")

    def chunk_parts(self, model: str, number: int, size: int) -> list[str]:
        """The topics of a chunk's parts. `size` is the whole model's."""
        length = min(MODEL_CHUNK_BYTES, size - number * MODEL_CHUNK_BYTES)
        return [f"{self.chunk(model, number)}.{part}" for part in range(math.ceil(length / PART_BYTES))]

    def index(self, model: str) -> str:
        return self.fleet(f"models/{model}/index")

    def sync(self, token: str) -> str:
        return self.fleet(f"sync/{token}")
