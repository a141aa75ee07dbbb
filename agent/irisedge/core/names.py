"""Names that users choose. Each is one plain topic level or file name, never a wildcard or a path."""

import re

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


def check_name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise ValueError("must be 1 to 64 letters, digits, '.', '_' or '-', and start with a letter or digit")
    return name


def check_prefix(prefix: str) -> str:
    levels = prefix.removesuffix("/").split("/")
    return "/".join(map(check_name, levels))
