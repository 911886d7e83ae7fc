"""Names and cells as people type them."""

import unicodedata

_DASHES = str.maketrans("−–", "--")


def tidy(cell: str) -> str:
    """Full-width characters, odd spaces and typographic minus signs as their plain forms."""
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).translate(_DASHES).strip()


def id_key(name: str) -> str:
    """A name without what typing and spreadsheets change: case, spacing, and the zeros of 007 or 7.0."""
    name = "".join(tidy(name).casefold().split())
    digits = name.removesuffix(".0")
    return digits.lstrip("0") or "0" if digits.isdecimal() else name
