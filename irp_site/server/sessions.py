"""Sessions in the database. One that nobody has signed in to is small and short-lived."""

from typing import Any

from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends import db

from decisions.errors import TooLarge

# Enough for the round trip to a single sign-on provider, which is all that such a session is for.
_SIGNED_OUT_SECONDS = 15 * 60
_SIGNED_OUT_BYTES = 8_192


class SessionStore(db.SessionStore):
    """Django salts sessions with this class's name, so renaming it signs everyone out."""

    def get_session_cookie_age(self) -> int:
        return super().get_session_cookie_age() if SESSION_KEY in self else _SIGNED_OUT_SECONDS

    def encode(self, session_dict: dict[str, Any]) -> str:
        encoded = super().encode(session_dict)
        if SESSION_KEY not in session_dict and len(encoded) > _SIGNED_OUT_BYTES:
            self.clear()
            self.modified = False
            raise TooLarge("This sign-in carries too much: start again from the sign-in page.")
        return encoded
