"""The parts of a summary: what it covers, and its lists under headings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from decisions.accounts.access import Access
from decisions.accounts.people import Roster, full_name
from decisions.errors import NotFound
from decisions.ledger.payloads import key_of
from decisions.models import Record
from decisions.search.index import Mask, Positions
from decisions.search.index_cache import ledger_view
from decisions.templatetags.ledger import decided

TITLE_CHARS = 300
REASON_CHARS = 400
NAME_CHARS = 60


class Scope:
    """The part of a project that a reader is shown: all of it, or one domain."""

    def __init__(self, access: Access, domain: str = "") -> None:
        self.access, self.project = access, access.project
        self.view, self.today = ledger_view(self.project), self.project.today()
        self.domain = self._spelling_of(domain) if domain else ""

    @cached_property
    def entries(self) -> Mask:
        return self.view.having("domain", self.domain) if self.domain else self.view.everything()

    @cached_property
    def domain_names(self) -> dict[str, str]:
        """By their case-folded form. The public sees only those that the ledger names."""
        used = self.view.index.labels["domain"].copy()
        return used | self.project.domain_names if self.access.is_member else used

    def _spelling_of(self, domain: str) -> str:
        key = domain.casefold()
        if key in self.domain_names:
            return self.domain_names[key]
        names = list(self.domain_names.values())
        if self.access.is_member:  # a conflict between documents has their domain
            names += self.project.conflicts.values_list("domain", flat=True).distinct()
        for name in names:
            # An imported name may be too long for a URL, which then holds its short form.
            if key in (name.casefold(), key_of(name).casefold()):
                return name
        raise NotFound(f"Nothing in this project has the domain “{key_of(domain)}”.")

    @cached_property
    def _roster(self) -> Roster:
        return Roster(self.project)

    def owner_of(self, record: Record) -> str:
        """Only members see full names."""
        if not (record.owner and self.access.is_member):
            return record.owner
        people = self._roster.people_in(record.owner)
        return ", ".join(each if isinstance(each, str) else full_name(each) for each in people)


class Mention(NamedTuple):
    title: str
    url: str = ""
    remark: str = ""


class Item(NamedTuple):
    subject: Mention
    facts: Sequence[str]
    reason: str = ""
    remark: str = ""  # what the reader must not miss, such as "Since replaced"
    has_ended: bool = False
    successors: Sequence[Mention] = ()


class Excerpt(NamedTuple):
    key: str
    heading: str
    total: int
    items: list[Item]

    @property
    def left_out(self) -> int:
        return self.total - len(self.items)


@dataclass(frozen=True)
class Section:
    """A list under a heading. It holds all its items' numbers, and loads only those shown."""

    key: str
    heading: str
    numbers: Positions
    describe: Callable[[list[int]], list[Item]]

    def __len__(self) -> int:
        return len(self.numbers)

    def excerpt(self, size: int, start: int = 0) -> Excerpt:
        numbers = self.numbers[start : start + size].tolist()
        return Excerpt(self.key, self.heading, len(self), self.describe(numbers) if numbers else [])


def one_line(text: str, longest: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= longest else f"{line[:longest].rstrip()}…"


def mention_of(record: Record) -> Mention:
    return Mention(one_line(record.title, TITLE_CHARS), record.get_absolute_url())


def item_of(scope: Scope, record: Record, when: str = "") -> Item:
    """`when`, if given, replaces the decision date."""
    domain = "" if scope.domain else record.domain
    names = (scope.owner_of(record), scope.domain_names.get(domain.casefold(), domain))
    facts = [when or decided(record), *(one_line(name, NAME_CHARS) for name in names if name)]
    return Item(mention_of(record), facts, one_line(record.fields["why"], REASON_CHARS))
