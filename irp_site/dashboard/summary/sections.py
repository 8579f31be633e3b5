"""What the summary, the timeline and a domain's page are made of: a scope, and lists of items."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from decisions.accounts.access import Access
from decisions.accounts.people import Roster, full_name
from decisions.errors import NotFound
from decisions.formatting import url_for
from decisions.ledger.lookup import briefs_at
from decisions.ledger.payloads import key_of
from decisions.models import Record
from decisions.search.index import LedgerView, Mask, Positions
from decisions.search.index_cache import ledger_view
from decisions.templatetags.ledger import decided
from decisions.web.markdown import plain_text
from decisions.web.rows import hue_at

TITLE_CHARS = 600
REASON_CHARS = 400
NAME_CHARS = 60

NO_DOMAIN = 0


class DomainCodes:
    """Numbers the domains from 1 in order of first use, so that arrays can group by them."""

    def __init__(self, view: LedgerView) -> None:
        labels = view.index.labels["domain"].copy()
        self.names = ["", *labels.values()]
        self.hues = ["", *map(hue_at, range(len(labels)))]
        self.by_key = {key: code for code, key in enumerate(labels, 1)}
        self.of_entry = np.zeros(view.head + 1, np.int64)
        for key, code in self.by_key.items():
            self.of_entry[view.index.facets["domain"].lookup(key, view.head)[0]] = code


class Scope:
    """The part of a project that a reader is shown: all of it, or one domain."""

    def __init__(self, access: Access, domain: str = "") -> None:
        self.access, self.project = access, access.project
        self.view, self.today = ledger_view(self.project), self.project.today()
        self.codes = self.view.remember("domain codes", lambda: DomainCodes(self.view))
        self.domain = self._spelling_of(domain) if domain else ""
        self._entries_url = url_for("entry", self.project.slug, 0).removesuffix("0/")
        self._briefs: dict[int, Record] = {}
        self._owners = {"": ""}

    @cached_property
    def entries(self) -> Mask:
        return self.view.having("domain", self.domain) if self.domain else self.view.everything()

    @cached_property
    def domain_names(self) -> dict[str, str]:
        """By their case-folded form. The public sees only those that the ledger names."""
        used = self.view.index.labels["domain"].copy()
        return used | self.project.domain_names if self.access.is_member else used

    @property
    def code(self) -> int | None:
        """That of its domain, if an entry has it."""
        return self.codes.by_key.get(self.domain.casefold())

    def name_of(self, code: int) -> str:
        name = self.codes.names[code]
        return self.domain_names.get(name.casefold(), name)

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
    def roster(self) -> Roster:
        return Roster(self.project)

    def briefs(self, seqs: Iterable[int]) -> dict[int, Record]:
        """By position: these records, and any that the page has loaded already."""
        missing = list(set(seqs) - self._briefs.keys() - {0})
        self._briefs |= {record.seq: record for record in briefs_at(self.project, missing)}
        return self._briefs

    def mention(self, record: Record, remark: str = "", *, has_ended: bool = False) -> "Mention":
        url = f"{self._entries_url}{record.first_seq or record.seq}/"
        number = f"#{record.number}" if record.number else ""
        return Mention(one_line(record.title, TITLE_CHARS), url, number, remark, has_ended)

    def owner_of(self, record: Record) -> str:
        """Only members see full names."""
        if (owner := record.owner) not in self._owners:
            people = self.roster.people_in(owner) if self.access.is_member else [owner]
            names = (each if isinstance(each, str) else full_name(each) for each in people)
            self._owners[owner] = one_line(", ".join(names), NAME_CHARS)
        return self._owners[owner]

    def item(self, record: Record, remark: str = "", *, has_ended: bool = False) -> "Item":
        subject = self.mention(record, remark, has_ended=has_ended)
        reason = reason_line(record.fields["why"])
        return Item(subject, decided(record), self.owner_of(record), reason)


class Mention(NamedTuple):
    title: str
    url: str = ""
    number: str = ""
    remark: str = ""  # what the reader must not miss, such as "Since replaced"
    has_ended: bool = False


class Item(NamedTuple):
    subject: Mention
    when: str
    owner: str = ""
    reason: str = ""
    label: str = ""  # its kind, where a list has several, such as "Retired"
    successors: Sequence[Mention] = ()
    predecessors: Sequence[Mention] = ()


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
    domains: Positions  # the code of each item's domain
    describe: Callable[[list[int]], list[Item]]

    def __len__(self) -> int:
        return len(self.numbers)

    def only(self, wanted: Mask) -> "Section":
        return replace(self, numbers=self.numbers[wanted], domains=self.domains[wanted])

    def excerpt(self, size: int, start: int = 0) -> Excerpt:
        numbers = self.numbers[start : start + size].tolist()
        return Excerpt(self.key, self.heading, len(self), self.describe(numbers) if numbers else [])

    def excerpts_by_domain(self, size: int) -> dict[int, Excerpt]:
        """`size` items in all. The domains take turns, so that a busy one crowds out no other."""
        totals, chosen = np.bincount(self.domains), np.arange(len(self))
        if len(self) > size:
            turns = chosen - np.repeat(np.cumsum(totals) - totals, totals)
            chosen = np.argsort(self.domains, kind="stable")[np.lexsort((chosen, turns))[:size]]
        items = self.describe(self.numbers[chosen].tolist())
        found: dict[int, Excerpt] = {}
        for code, item in zip(self.domains[chosen].tolist(), items, strict=True):
            if code not in found:
                found[code] = Excerpt(self.key, self.heading, int(totals[code]), [])
            found[code].items.append(item)
        return found


def reason_line(markdown: str) -> str:
    read = 3 * REASON_CHARS  # links and other markup take room that the line does not
    return one_line(plain_text(markdown[:read]) + "…" * (len(markdown) > read), REASON_CHARS)


def one_line(text: str, longest: int) -> str:
    """Cut between words, if it has any."""
    line = " ".join(text.split())
    if len(line) <= longest:
        return line
    last_space = line.rfind(" ", longest // 2, longest + 1)
    return f"{line[: last_space if last_space > 0 else longest]}…"
