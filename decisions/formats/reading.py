"""What every importer gives back."""

import codecs
from dataclasses import dataclass, field
from typing import NamedTuple

from decisions import limits
from decisions.errors import TooLarge
from decisions.ledger.payloads import Fields

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Remark(NamedTuple):
    where: str  # "line 3", "row 12" or a file's name
    text: str

    def __str__(self) -> str:
        return f"{self.where}: {self.text}"


class Line(NamedTuple):
    """One entry to append: its value, and the exact text when that must be kept."""

    where: str
    value: Fields
    text: str = ""


@dataclass
class Reading:
    lines: list[Line] = field(default_factory=list)
    skipped: list[Remark] = field(default_factory=list)


def decode(data: bytes) -> str:
    """By the BOM, else as UTF-8, else as Windows-1252. Detection garbles short files."""
    for bom, encoding in _BOMS:
        if data.startswith(bom):
            return data.decode(encoding, "replace")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        pass
    # One cut-off character must not turn all the good UTF-8 around it into Windows-1252.
    lenient = data.decode("utf-8", "replace")
    broken = lenient.count("\ufffd")
    if len(lenient) - len(lenient.encode("ascii", "ignore")) - broken >= broken:
        return lenient
    return data.decode("cp1252", "replace")


def require_few_lines(text: str) -> None:
    """Before they are split: an empty line takes far more memory than its one byte."""
    if max(text.count("\n"), text.count("\r")) > limits.LINES:
        raise TooLarge(f"The file has more than {limits.LINES:,} lines: import it in parts.")
