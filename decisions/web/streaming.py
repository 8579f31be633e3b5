"""Files and JSON written a piece at a time, so that none is ever whole in memory."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, Any

from decisions.ledger import payloads

PIECE_BYTES = 2**20


def gathered(parts: Iterable[bytes]) -> Iterator[bytes]:
    """Joins small parts into pieces that are worth a write. No part is cut."""
    piece = bytearray()
    for part in parts:
        piece += part
        if len(piece) >= PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
    if piece:
        yield bytes(piece)


def through_file(write: Callable[[IO[bytes]], None]) -> Iterator[bytes]:
    """For a writer that goes back over what it wrote, as that of a zip does."""
    with tempfile.TemporaryFile() as file:
        write(file)
        file.seek(0)
        yield from iter(partial(file.read, PIECE_BYTES), b"")


def json_listing(head: payloads.Fields, key: str, items: Iterable[Any]) -> Iterator[bytes]:
    """The bytes of `head` with one more key, which lists the items."""
    yield payloads.dump(head | {key: []}).removesuffix("]}").encode()
    for number, item in enumerate(items):
        yield f"{', ' if number else ''}{payloads.dump(item)}".encode()
    yield b"]}"
