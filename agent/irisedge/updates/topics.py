"""The topics that the operator writes and kiosks read."""

from dataclasses import dataclass

from irisedge.delivery.topics import Topics


@dataclass(frozen=True)
class FleetTopics(Topics):
    def group(self, name: str) -> str:
        return self.fleet(f"groups/{name}")

    def device(self, name: str) -> str:
        return self.fleet(f"devices/{name}")

    def chunk(self, model: str, number: int) -> str:
        return self.fleet(f"models/{model}/{number}")

    def index(self, model: str) -> str:
        return self.fleet(f"models/{model}/index")

    def sync(self, token: str) -> str:
        return self.fleet(f"sync/{token}")
