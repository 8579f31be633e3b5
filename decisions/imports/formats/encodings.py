"""Decodes text files, and says when their encoding is only a guess."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import cache

from django.conf.locale import LANG_INFO

from decisions.errors import BadInput

_CHUNK_BYTES = 2**20
_LANGUAGES_SHOWN = 3
_WIDELY_READ = {"en", "fr", "de", "es", "pl", "cs", "ru", "uk", "ar"}  # named first in a menu
_UNMARKED_UNICODE = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")


def decode(data: bytes, encoding: str = "") -> str:
    return data.decode(encoding_of(data, encoding), "replace")


def decoded_chunks(data: bytes, encoding: str = "") -> Iterator[str]:
    chunks = (data[start : start + _CHUNK_BYTES] for start in range(0, len(data), _CHUNK_BYTES))
    return codecs.iterdecode(chunks, encoding_of(data, encoding), "replace")


def encoding_of(data: bytes, chosen: str = "") -> str:
    """The codec to use: `chosen` if given, and otherwise a detected one."""
    name = _validated_codec(chosen, data) if chosen else _detect(data)
    return "utf-8-sig" if name in (None, "ascii", "utf-8") else str(name)


def _detect(data: bytes) -> str | None:
    import chardet  # slow to load, and most commands read no file

    found = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data) + 1,
        compat_names=False,
        # A crash can leave a run of NULs in a ledger, which chardet would take for these.
        exclude_encodings=None if b"\0" in data[:4] else _UNMARKED_UNICODE,
    )
    return found["encoding"]


def _validated_codec(name: str, data: bytes) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(data[:1024]), name, "replace").read()
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise BadInput(
            f"The file cannot be read as '{name[:40]}'. Name an encoding such as utf-8 or cp1251."
        ) from None


def guessed_encoding(data: bytes) -> str:
    """The detected codec of a text that is not Unicode. Empty for any other file."""
    if data.isascii() and b"\x1b" not in data:  # ISO 2022 switches alphabets with escapes
        return ""
    codec = encoding_of(data)
    return "" if codec.startswith("utf") else codec


def encoding_in_batch(data: bytes, chosen: str) -> str:
    """An encoding that is named for several files does not apply to the Unicode ones."""
    return chosen if chosen and guessed_encoding(data) else ""


def describe_guess(codec: str) -> str:
    return (
        f"The file is not Unicode, so its encoding was guessed: {_label(codec)}. "
        "If letters look wrong, name another encoding."
    )


@cache
def encoding_choices() -> tuple[tuple[str, str], ...]:
    """Codecs and their labels: every encoding that chardet knows, with the common ones first."""
    from chardet.registry import REGISTRY

    choices = {}
    for each in sorted(REGISTRY.values(), key=lambda each: (each.era, _label(each.name))):
        codes = sorted(each.languages, key=lambda code: code not in _WIDELY_READ)
        languages = [str(LANG_INFO.get(code, {}).get("name", "")) for code in codes]
        named = list(filter(None, languages))
        shown = ", ".join(named[:_LANGUAGES_SHOWN]) + "…" * (len(named) > _LANGUAGES_SHOWN)
        choices[str(each.name)] = _label(each.name) + (f" ({shown})" if shown else "")
    return tuple(choices.items())


def _label(codec: str) -> str:
    return re.sub(r"^CP(?=125\d$)", "Windows-", codec.upper().replace("_", "-"))
