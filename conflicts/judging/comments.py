"""A conflict's thread, and "Ask the owner"."""

from django.contrib.auth.models import User
from django.urls import reverse
from django.utils.text import Truncator

from conflicts.models import Conflict
from decisions.accounts.people import responsible_for
from decisions.comments.threads import Thread, post_question, thread_of_entry
from decisions.errors import BadInput
from decisions.ledger.identity import author_entry
from decisions.models import Record

ASK_THE_OWNER = "Ask the owner"
_QUESTION = "Can both hold, or should one give way?"
_QUOTED_CHARS = 200


def thread_of_conflict(conflict: Conflict) -> Thread:
    return Thread(
        project=conflict.project,
        subjects=[f"conflict:{conflict.number}"],
        title=conflict.current_question,
        url=conflict.get_absolute_url(),
        form_url=reverse("conflict_comments", args=[conflict.project.slug, conflict.number]),
        positions=conflict.pair,
        proposed=conflict.pair[1:],
    )


def owner_as_written(record: Record) -> str:
    """The owner's name as text, for an entry that no member is responsible for."""
    return Truncator(record.owner or author_entry(record).recorded_by).chars(_QUOTED_CHARS)


def ask_owner(proposal: Record, earlier: Record, *, author: User) -> User | None:
    """Post the question in the proposal's thread. Returns the member who was asked, if any."""
    owner = responsible_for(earlier)
    whom = (
        f"@{owner.get_username()}"
        if owner
        else f"For {owner_as_written(earlier)}, who is not a member of this project:"
    )
    title = Truncator(earlier.title).chars(_QUOTED_CHARS)
    named = f"“{title}” ({earlier.key})" if earlier.key else f"“{title}”"
    text = f"{whom} This may conflict with {named}. {_QUESTION}"
    post_question(thread_of_entry(proposal), text, author=author, asked=owner)
    return owner


def owner_to_ask(sides: list[Record], asker: User | None) -> User | None:
    """The member responsible for the earlier side, or else for the newer. Never the asker."""
    return next((each for each in map(responsible_for, sides) if each and each != asker), None)


def ask_about(conflict: Conflict, sides: list[Record], *, author: User) -> User:
    """Post the question in the conflict's thread. Returns the member who was asked."""
    if (owner := owner_to_ask(sides, author)) is None:
        raise BadInput("No other member owns either side. Mention someone in the discussion.")
    text = f"@{owner.get_username()} {_QUESTION}"
    post_question(thread_of_conflict(conflict), text, author=author, asked=owner)
    return owner
