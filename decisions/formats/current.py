"""current.json by itself, or any JSON list of entries."""

import re
from collections import deque

from decisions import limits
from decisions.errors import TooLarge
from decisions.formats.reading import Line, Reading, Remark
from decisions.ledger import payloads

_OPENING = re.compile(r'\s*+(?:\[|\{[^\[]{0,200}"active"\s*+:\s*+\[)')


def read(text: str) -> Reading | None:
    """None unless the whole text is such a document."""
    if sum(map(text.count, ",[{")) > limits.CELLS:
        if not _OPENING.match(text):
            return None
        raise TooLarge(f"The JSON holds more than {limits.CELLS:,} values: split the file.")
    try:
        document = payloads.parse(text)
    except (ValueError, RecursionError):
        return None
    entries = document.get("active") if isinstance(document, dict) else document
    if not isinstance(entries, list):
        return None
    deque(payloads.walk(entries), maxlen=0)
    reading = Reading()
    for number, entry in enumerate(entries, start=1):
        if isinstance(entry, dict):
            reading.lines.append(Line(f"item {number}", entry, payloads.dump(entry)))
        else:
            reading.skipped.append(Remark(f"item {number}", "It is not a JSON object."))
    return reading
