"""The words that teams use for where a decision stands."""

import re
from functools import lru_cache

from decisions.formats.logged import Standing

LABELS: dict[Standing, str] = {
    "in_force": "In force",
    "proposed": "Proposed",
    "rejected": "Rejected",
    "superseded": "Superseded",
    "retired": "Retired",
}
_PHRASES: dict[Standing, str] = {
    "in_force": "in force, accepted, approved, active, decided, resolved, implemented, completed, "
    "complete, done, adopted, agreed, final, confirmed, ratified, current, in effect, amended",
    "proposed": "proposed, proposal, draft, pending, open, in review, under review, tentative, "
    "unconfirmed, undecided, in progress, not started, on hold, deferred, postponed, awaiting, "
    "in discussion, under discussion, under consideration, needs review, tbd, wip, rfc, "
    "not decided, not yet, to be decided",
    "rejected": "rejected, declined, denied, not approved, not accepted, withdrawn",
    "superseded": "superseded, superceded, superseeded, replaced",
    "retired": "retired, deprecated, reversed, obsolete, revoked, reverted, rescinded, expired, "
    "cancelled, canceled, abandoned, inactive",
}
_STANDINGS = {
    phrase: standing for standing, phrases in _PHRASES.items() for phrase in phrases.split(", ")
}
_PHRASE = re.compile(rf"\b(?:{'|'.join(sorted(_STANDINGS, key=len, reverse=True))})\b")
_DONE = re.compile(r"(?:done|completed?|finished|closed|shipped|delivered|resolved|implemented)\b")
_TO_DO = re.compile(
    r"(?:to ?do|open|new|backlog|planned|ready|pending|not started|not done|started|doing|wip"
    r"|in progress|in review|blocked|waiting|on hold|on track|at risk)\b"
)
_DROPPED = re.compile(r"(?:won ?t (?:do|fix)|dropped)\b")


def plan_standing_of(text: str, type: str) -> Standing | None:
    """Work that is still to do is in force, and only a task can be done."""
    words = " ".join(re.findall(r"[^\W\d_]+", text[:200].casefold()))
    if _DONE.match(words):
        return "done" if type == "task" else "in_force"
    if _TO_DO.match(words):
        return "in_force"
    standing = standing_of(text)
    return "retired" if standing == "rejected" or _DROPPED.match(words) else standing


def standing_of(text: str) -> Standing | None:
    """By the words that the text opens with, so "Superseded by 12" is read. None if unknown."""
    return _standing(text[:200])


@lru_cache(maxsize=256)
def _standing(text: str) -> Standing | None:
    words = " ".join(re.findall(r"[^\W\d_]+", text.casefold()))
    if not _PHRASE.match(words):
        return None
    first, *later = (_STANDINGS[phrase] for phrase in _PHRASE.findall(words))
    # "Accepted, then superseded by 12" is out of force.
    ended = [standing for standing in later if standing in ("superseded", "retired")]
    negated = re.search(r"\b(?:not|never|partially|partly|part)\b", words)
    return ended[-1] if first == "in_force" and ended and not negated else first
