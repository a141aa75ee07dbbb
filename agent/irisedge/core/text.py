"""Text from outside, made safe to show."""


def printable(text: str) -> str:
    """Text from a file name or a broker, with whatever a terminal would act on spelled out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
