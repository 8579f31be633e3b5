"""Records a draft together with its check. The form and `/capture` both end here."""

from typing import Any

from django.contrib.auth.models import User

from conflicts.checking import as_json, check_fields
from conflicts.engine.types import Outcome
from decisions.ledger.append import append
from decisions.ledger.changes import compose
from decisions.ledger.drafts import Draft
from decisions.ledger.lock import locked
from decisions.ledger.receipts import once
from decisions.models import Project
from decisions.reading.indexing import ledger_view


def capture(project: Project, draft: Draft, *, user: User | None, key: str = "") -> dict[str, Any]:
    """A conflict never stops the capture. `key` makes sending it twice record once."""
    ledger_view(project)  # a first load can take seconds, and must not hold the lock

    def write() -> dict[str, Any]:
        with locked(project):
            fields = compose(project, draft)
            # Under the lock and before our own write: the index sees every rival capture, and
            # nothing that could still be rolled back.
            outcome = Outcome([], 0, 0) if draft.type == "note" else check_fields(project, fields)
            [record] = append(project, [fields], user=user)
        return {
            "ok": True,
            "id": record.id,
            "seq": record.seq,
            "entry": record.fields,
            "check": as_json(draft.what, outcome),
            "conflicts": [],
        }

    return once(project, user=user, key=key, request=draft.written(), write=write)
