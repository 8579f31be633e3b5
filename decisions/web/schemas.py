"""Response schemas for projects, the ledger, documents and the team."""

from datetime import date, datetime
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field, with_config
from typing_extensions import TypedDict

from decisions.models import Status
from decisions.search.ranking import FoundBy

Position = Annotated[int, Field(description="The entry's position in the ledger, from 1.")]


class Failure(TypedDict):
    detail: Annotated[str, Field(description="One sentence that says what went wrong.")]


class Done(TypedDict):
    ok: Literal[True]


class Health(TypedDict):
    status: Literal["ok"]


class ProjectName(TypedDict):
    slug: str
    name: str


class ProjectList(TypedDict):
    count: int
    projects: list[ProjectName]


@with_config(extra="allow")
class Entry(TypedDict):
    """A line of the ledger, with its corrections and any fields of its author's own.

    An optional field has the first type given, unless an imported line came with another.
    """

    id: str
    type: str
    what: str
    why: str
    confidence: Annotated[str, Field(description="`low`, `medium`, `high`, or empty.")]
    timestamp: Annotated[str, Field(description="The day it was decided.")]
    source: str
    tags: list[str]
    domain: NotRequired[str | Any]
    owner: NotRequired[str | Any]
    confirmed_by: NotRequired[str | Any]
    alternatives: NotRequired[list[str] | Any]
    limits: NotRequired[list[str] | Any]
    review_on: NotRequired[date | Any]
    context: NotRequired[Any]
    body: NotRequired[str | Any]
    supersedes: NotRequired[list[str] | Any]
    would_supersede: NotRequired[list[str] | Any]
    amends: NotRequired[list[str] | Any]
    rests_on: NotRequired[list[str] | Any]
    accepts: NotRequired[str | Any]
    reinstates: NotRequired[str | Any]


class ListedEntry(Entry):
    """An entry, with its position and its current status."""

    seq: Position
    status: Status


class SingleEntry(ListedEntry):
    """An entry, with its position, its current status and what replaced it."""

    superseded_by: str | None


class FoundEntry(ListedEntry):
    """An entry that answers a question."""

    found_by: FoundBy


class DecisionHistory(TypedDict):
    number: Annotated[int, Field(description="The same for the decision's whole life.")]
    current: Annotated[str, Field(description="The id of its live entry, or else of its latest.")]
    status: Status
    entries: Annotated[list[str], Field(description="The ids of all its entries, oldest first.")]


class State(TypedDict):
    version: Literal[1]
    active: Annotated[list[Entry], Field(description="Decisions in force, oldest first.")]


class DecisionList(TypedDict):
    count: int
    decisions: list[Entry]


class EntryList(TypedDict):
    count: Annotated[int, Field(description="Of all that match, on every page.")]
    entries: list[ListedEntry]


class SearchResults(TypedDict):
    count: Annotated[int, Field(description="Of all that match, on every page.")]
    entries: list[FoundEntry]
    notice: NotRequired[Annotated[str, Field(description="Why the models were left out.")]]


class Retired(Done):
    id: str
    entry: Entry


class Recorded(TypedDict):
    id: str
    seq: Position
    entry: Entry


class Reviewed(Done, Recorded):
    review: Entry


class JobState(TypedDict):
    status: Literal["queued", "running", "done", "failed"]
    percent: int
    detail: Annotated[str, Field(description="What is under way, or why it failed.")]
    result: Annotated[Any, Field(description="Once it is done. A sweep's is a `SweepResult`.")]


class ListedDocument(TypedDict):
    path: str
    title: str
    authority: str
    status: str
    updated: str
    doc_type: str
    tags: list[str]
    supersedes: list[str]
    standing: str
    revision: int | None
    changed_at: datetime | None


class DocumentList(TypedDict):
    count: int
    documents: list[ListedDocument]


class WholeDocument(ListedDocument):
    text: str


class SavedDocument(ListedDocument):
    changed: Annotated[bool, Field(description="Whether this made a revision.")]


class ListedComment(TypedDict):
    id: int
    author: Annotated[str | None, Field(description="The account's name, while it exists.")]
    text: str
    created_at: datetime
    edited_at: datetime | None
    url: str


class CommentList(TypedDict):
    count: int
    comments: list[ListedComment]


class PostedComment(Done, ListedComment):
    """The comment as it was stored."""


class ListedNotification(TypedDict):
    kind: str
    project: Annotated[str, Field(description="Its slug.")]
    entries: Annotated[list[str], Field(description="The ids of the entries that it concerns.")]
    text: str
    url: str
    read: bool


class NotificationList(TypedDict):
    count: int
    notifications: list[ListedNotification]


class ListedWebhook(TypedDict):
    id: int
    url: str
    format: Literal["json", "slack"]
    events: list[str]
    label: str
    made_by: Annotated[
        str | None, Field(description="The account that added it or last kept it, if known.")
    ]
    health: Literal["untried", "working", "failing", "paused", "disabled"]
    problem: Annotated[str, Field(description="What is wrong and what to do, or empty.")]
    waiting: Annotated[int, Field(description="How many of its messages are not sent yet.")]
    failing_since: datetime | None
    last_delivered_at: datetime | None


class WebhookList(TypedDict):
    count: int
    webhooks: list[ListedWebhook]


class CreatedWebhook(ListedWebhook):
    secret: Annotated[str, Field(description="Signs its messages. It is given only once.")]
