"""Topic names."""

from dataclasses import dataclass

ANY = "+"


@dataclass(frozen=True)
class Topics:
    """Builds the topics under one prefix."""

    prefix: str

    def kiosk(self, device: str, leaf: str) -> str:
        return f"{self.prefix}/kiosks/{device}/{leaf}"

    def fleet(self, leaf: str) -> str:
        return f"{self.prefix}/fleet/{leaf}"

    def split_kiosk(self, topic: str) -> tuple[str, str]:
        """The device and the leaf of a topic that `kiosk` made."""
        device, _, leaf = topic.removeprefix(f"{self.prefix}/kiosks/").partition("/")
        return device, leaf
