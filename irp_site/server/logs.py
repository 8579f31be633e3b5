"""Keeps secrets out of the log, whichever library wrote the line."""

import logging
import os
import re
from urllib.parse import unquote, urlsplit

_SECRET_PATTERNS = re.compile(
    r"(?<=\?)[\w.%-]+=[^\s'\"]*"  # a query string: link keys and sign-in codes travel there
    r"|(?<=://)[^\s/]+(?=@)"  # the user and password of an address
    r"|\b(?:xox[a-z]|xapp)-[\w-]+"  # Slack's tokens
    r"|(?<=Bearer )[^\s'\"]+",
    re.IGNORECASE,
)
_SECRETS = ("IRP_SECRET_KEY", "IRP_READER_KEY", "IRP_OIDC_CLIENT_SECRET")
_WITH_PASSWORDS = ("DATABASE_URL", "IRP_EMAIL_URL")
_SHORTEST_SECRET = 8  # hiding a shorter one would blank out ordinary words


def without_secrets(text: str) -> str:
    passwords = [urlsplit(os.environ.get(name, "")).password or "" for name in _WITH_PASSWORDS]
    keys = [os.environ.get(name, "") for name in _SECRETS]
    for secret in (*passwords, *map(unquote, passwords), *keys):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "[hidden]")
    return _SECRET_PATTERNS.sub("[hidden]", text)


class RedactingFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("[{asctime}] {levelname} {message}", style="{")

    def format(self, record: logging.LogRecord) -> str:
        return without_secrets(super().format(record))


def use_redacting_formatter(logger: logging.Logger) -> None:
    """For gunicorn, whose own handlers quote the whole address of a request that fails."""
    for handler in logger.handlers:
        handler.setFormatter(RedactingFormatter())
