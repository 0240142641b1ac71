"""Users' text, made safe to show."""


def printable(text: object) -> str:
    """Return text on one line, without the control characters that could command a terminal or break an SVG."""
    return "".join(character if character.isprintable() else " " for character in str(text))
