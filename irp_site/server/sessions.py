"""Sessions in the database. One that nobody has signed in to is small and short-lived."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.contrib.auth import BACKEND_SESSION_KEY, SESSION_KEY
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from decisions.errors import TooLarge
from decisions.queries import prepared

# Enough for the round trip to a single sign-on provider, which is all that such a session is for.
_SIGNED_OUT_SECONDS = 15 * 60
_SIGNED_OUT_BYTES = 8_192
_FORMER_BACKEND = "django.contrib.auth.backends.ModelBackend"


@prepared
def _session_data(key: str, now: datetime) -> QuerySet[Session, str]:
    live = Session.objects.filter(session_key=key, expire_date__gt=now)
    return live.values_list("session_data", flat=True)


@prepared
def _active_user(pk: int) -> QuerySet[User]:
    return User.objects.filter(pk=pk, is_active=True)


class UserBackend(ModelBackend):
    """Django's own, with a prepared query for the user whom every page looks up."""

    def get_user(self, user_id: int) -> User | None:
        return next(iter(_active_user(user_id)), None)


class SessionStore(db.SessionStore):
    """Django salts sessions with this class's name, so renaming it signs everyone out."""

    def load(self) -> dict[str, Any]:
        stored = _session_data(self.session_key or "", timezone.now())
        if not stored:
            self._session_key = None  # so that a key that the browser chose is never adopted
            return {}
        session = self.decode(stored[0])
        # Django would sign out a session from a release that listed another backend.
        if session.get(BACKEND_SESSION_KEY) == _FORMER_BACKEND:
            session[BACKEND_SESSION_KEY] = settings.USER_BACKEND
        return session

    def get_session_cookie_age(self) -> int:
        return super().get_session_cookie_age() if SESSION_KEY in self else _SIGNED_OUT_SECONDS

    def encode(self, session_dict: dict[str, Any]) -> str:
        encoded = super().encode(session_dict)
        if SESSION_KEY not in session_dict and len(encoded) > _SIGNED_OUT_BYTES:
            self.clear()
            self.modified = False
            raise TooLarge("This sign-in carries too much: start again from the sign-in page.")
        return encoded
