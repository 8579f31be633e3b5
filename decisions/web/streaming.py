"""Files and JSON written in chunks, so that none is ever whole in memory."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, Any

from decisions.ledger import payloads

CHUNK_BYTES = 2**20


def in_chunks(parts: Iterable[bytes]) -> Iterator[bytes]:
    """Joins small parts into chunks that are worth a write. No part is cut."""
    chunk = bytearray()
    for part in parts:
        chunk += part
        if len(chunk) >= CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    if chunk:
        yield bytes(chunk)


def through_file(write: Callable[[IO[bytes]], None]) -> Iterator[bytes]:
    """Streams through a temporary file, for a writer that seeks, such as a zip's."""
    with tempfile.TemporaryFile() as file:
        write(file)
        file.seek(0)
        yield from iter(partial(file.read, CHUNK_BYTES), b"")


def json_listing(head: payloads.Fields, key: str, items: Iterable[Any]) -> Iterator[bytes]:
    """The bytes of `head` with one more key, which lists the items."""
    yield payloads.dump(head | {key: []}).removesuffix("]}").encode()
    for number, item in enumerate(items):
        yield f"{', ' if number else ''}{payloads.dump(item)}".encode()
    yield b"]}"
