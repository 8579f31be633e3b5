"""Detects a file's text encoding, and decodes it."""

import codecs
import io
import re
from collections.abc import Iterator

from decisions.errors import BadInput

_CHUNK_BYTES = 2**20
# The encodings that we detect, with their menu labels. Given more, chardet garbles Western text.
ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "utf-16-le": "Unicode (UTF-16 LE, unmarked)",
    "utf-16-be": "Unicode (UTF-16 BE, unmarked)",
    "cp1252": "Western European (Windows-1252)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "gb18030": "Simplified Chinese (GB18030)",
    "cp932": "Japanese (Shift JIS)",
    "cp949": "Korean (Windows-949)",
}
_DETECTED = (*ENCODINGS, "ascii", "utf-8-sig", "utf-32")
_NON_ASCII = re.compile(rb"[\x80-\xff]")
_NON_ASCII_WORD = re.compile(rb"[\x80-\xff]{4}")
_CELL = re.compile(rb"[^\t\n,;]+[\t\n,;]?")  # no encoding here has these inside a character
_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_LEAD_BYTES = 1024


def decode(data: bytes, encoding: str = "") -> str:
    return data.decode(encoding_of(data, encoding), "replace")


def encoding_of(data: bytes, chosen: str = "") -> str:
    """The codec to use: `chosen` if given, and otherwise a detected one."""
    import chardet  # slow to load, and most commands read no file

    name = (
        _validated_codec(chosen, data)
        if chosen
        else chardet.detect(
            _detection_sample(data), include_encodings=_DETECTED, compat_names=False
        )["encoding"]
    )
    return "utf-8-sig" if name in (None, "ascii", "utf-8") else str(name)


def _detection_sample(data: bytes) -> bytes:
    """chardet uses only the start of its input, and a log's start may be all ASCII."""
    if data.startswith(_BOMS) or b"\0" in data[:4]:
        return data[:_CHUNK_BYTES]  # Unicode, which shows at the very start
    first = None if data.isascii() else _NON_ASCII.search(data)
    start = max(0, first.start() - _LEAD_BYTES) if first else len(data)
    part = data[start : start + _CHUNK_BYTES].replace(b"\0", b"")
    # Surrounding ASCII helps to identify a lone accent, but outweighs words in another script.
    if _NON_ASCII_WORD.search(part):
        return b"".join(cell for cell in _CELL.findall(part) if not cell.isascii())
    return part


def _validated_codec(name: str, data: bytes) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(data[:_LEAD_BYTES]), name, "replace").read()
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise BadInput(
            f"The file cannot be read as '{name[:40]}'. Use one of: {', '.join(ENCODINGS)}."
        ) from None


def _chunks(data: bytes) -> Iterator[bytes]:
    return (data[start : start + _CHUNK_BYTES] for start in range(0, len(data), _CHUNK_BYTES))


def decoded_chunks(data: bytes, encoding: str = "") -> Iterator[str]:
    return codecs.iterdecode(_chunks(data), encoding_of(data, encoding), "replace")
