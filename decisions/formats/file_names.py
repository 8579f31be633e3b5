"""File names as Markdown links spell them."""

from urllib.parse import unquote


def linked_name(written: str) -> str:
    """Percent escapes decoded, but for a NUL: no file has one, and PostgreSQL cannot store it."""
    return unquote(written).replace("\0", "%00")
