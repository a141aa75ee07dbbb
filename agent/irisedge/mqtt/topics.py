"""Topic names. Whatever a user supplies is checked to be one plain level, never a wildcard or a path."""

import re
from dataclasses import dataclass

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
ANY = "+"


def check_name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise ValueError("must be 1 to 64 letters, digits, '.', '_' or '-', and start with a letter or digit")
    return name


def check_prefix(prefix: str) -> str:
    levels = prefix.removesuffix("/").split("/")
    return "/".join(map(check_name, levels))


@dataclass(frozen=True)
class Topics:
    prefix: str

    def kiosk(self, device: str, leaf: str) -> str:
        return f"{self.prefix}/kiosks/{device}/{leaf}"

    def fleet(self, leaf: str) -> str:
        return f"{self.prefix}/fleet/{leaf}"

    def split_kiosk(self, topic: str) -> tuple[str, str]:
        """The device and the leaf of a topic that `kiosk` made."""
        device, _, leaf = topic.removeprefix(f"{self.prefix}/kiosks/").partition("/")
        return device, leaf
