"""Invites the people in a pasted list of e-mail addresses.

`email.utils.getaddresses` reads only a well-formed header. People paste spreadsheet rows, bullet
lists and typos too, and must be told which parts could not be used.
"""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.validators import EmailValidator
from django.utils.text import Truncator

from decisions import limits
from decisions.accounts.links import invitation_link, open_invitations
from decisions.accounts.people import ADDRESS_CHARS, members_of
from decisions.errors import BadInput
from decisions.ledger.lock import locked
from decisions.models import Project
from decisions.notifications.mail.outbox import mail_invitation
from decisions.notifications.mail.smtp import has_mail

_ITEM = re.compile(r'(?:"[^"]*"|[^,;\t|])+')  # a separator inside quotes is part of a name
_WORD = re.compile(r'[^\s,;:<>()\[\]"“”]+')
_IN_ANGLE_BRACKETS = re.compile(r"<([^<>]*)>")
_CONJUNCTION = re.compile(r"^(?:and|&)(?:\s+|$)")  # before the last address of a sentence
_LINE_PREFIX = re.compile(r"^ *(?:(?:[-*•]|\d+[.)]) +|(?:to|cc|bcc): *)", re.IGNORECASE)
_ENDS_LIKE_AN_ADDRESS = re.compile(r"\w\.[a-z]{2,}$")
_ADDRESS_HEADING = re.compile(r"[\w' ]{0,20}\be?-?mails?\b[\w ]{0,20}|address(es)?", re.IGNORECASE)
_PUNCTUATION = " .'‘’\"<([:"
_MOST_NAMED = 20
_CHARS_SHOWN = 60


class Invitee(NamedTuple):
    address: str
    name: str = ""


class Invited(NamedTuple):
    """`links` maps each invited address to its path. The others hold the skipped addresses."""

    links: dict[str, str]
    members: list[str]
    invited_before: list[str]
    repeated: list[str]


def read_addresses(pasted: str) -> list[Invitee]:
    """Raises `BadInput`, naming the parts that are not addresses, unless it all can be read."""
    visible = "".join(char for char in pasted if unicodedata.category(char) != "Cf")
    lines = [line for line in visible.splitlines() if any(map(str.isalnum, line))]
    found = [each for line in _without_heading(lines) for each in _read_line(line)]
    if bad := list(dict.fromkeys(each.address for each in found if not _is_valid(each.address))):
        shown = (Truncator(" ".join(each.split())).chars(_CHARS_SHOWN) for each in bad)
        named = ", ".join([f"“{each}”" for each in shown][:_MOST_NAMED])
        more = f" and {len(bad) - _MOST_NAMED:,} more" if len(bad) > _MOST_NAMED else ""
        raise BadInput(
            f"Nobody was invited. Correct or remove these, which are not addresses: {named}{more}."
        )
    if not found:
        raise BadInput("There is no e-mail address in this list.")
    if (count := len({each.address.lower() for each in found})) > limits.INVITATIONS:
        raise BadInput(
            f"This list has {count:,} addresses. Invite at most {limits.INVITATIONS} at a time."
        )
    return found


def _without_heading(lines: list[str]) -> Iterator[str]:
    """Under a heading row, only the address column is read, and the name columns before it."""
    first = lines[0] if lines and "@" not in lines[0] else ""
    delimiter = max("\t,;|", key=first.count)
    headings = _cells(first, delimiter)
    column = next((n for n, each in enumerate(headings) if _ADDRESS_HEADING.fullmatch(each)), None)
    if column is None or len(headings) == 1:
        yield from lines if column is None else lines[1:]
        return
    names = [n for n in range(column) if "name" in headings[n].lower()]
    for line in lines[1:]:
        cells = _cells(line, delimiter)
        is_filled = column < len(cells) and cells[column]
        # A row with no address is returned without any other, so that it is named as bad.
        kept = [cells[n] for n in (*names, column)] if is_filled else _without_addresses(cells)
        yield "\t".join(kept) or line


def _cells(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), [])]


def _without_addresses(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell and "@" not in cell] if cells[1:] else cells


def _read_line(line: str) -> Iterator[Invitee]:
    """A line is one person's row, or a list. A part that is neither is yielded as an address."""
    items = [item.strip() for item in _ITEM.findall(_LINE_PREFIX.sub("", line)) if item.strip()]
    count = sum("@" in item for item in items)
    if not count:
        yield Invitee(line.strip())
        return
    is_spreadsheet_row = "\t" in line
    is_row = is_spreadsheet_row or count == 1
    before: list[str] = []  # the cells, or the surname, that came before an address
    for item in items:
        if addresses := _addresses_in(item):
            if not (is_row or "<" in item):
                yield from map(Invitee, before)
            own = item.rpartition(addresses[0])[0] if len(addresses) == 1 else ""
            name = " ".join([*before, own.removesuffix("mailto:")]).strip(_PUNCTUATION)
            name = _CONJUNCTION.sub("", name)
            name = "" if "@" in name else " ".join(name.split())[: limits.NAME_CHARS]
            yield from (Invitee(address, name) for address in addresses)
            before = []
        elif not is_spreadsheet_row and _ENDS_LIKE_AN_ADDRESS.search(item):
            yield Invitee(item)
        else:
            before.append(item)
    if not is_row:
        yield from map(Invitee, before)


def _addresses_in(item: str) -> list[str]:
    """In `Name <address>`, the name may look like an address too, and is ignored."""
    bracketed = [each.strip().removeprefix("mailto:") for each in _IN_ANGLE_BRACKETS.findall(item)]
    if len(bracketed) == 1 and "@" not in item.rpartition(">")[2]:
        return bracketed
    words = _WORD.findall(item)
    found = [word.strip(_PUNCTUATION) for word in words if "@" in word]
    if found:  # its neighbours may be addresses that lack their @
        found += [w for w in words if "@" not in w and _ENDS_LIKE_AN_ADDRESS.search(w)]
    return list(dict.fromkeys(found + bracketed))


def _is_valid(address: str) -> bool:
    try:
        EmailValidator(allowlist=[])(address)
    except ValidationError:
        return False
    return len(address) <= ADDRESS_CHARS


def invite_all(
    project: Project, invitees: Sequence[Invitee], *, role: str, made_by: User | None
) -> Invited:
    """Makes a single-use link for each new address, and mails it if the site can."""
    result, listed = Invited({}, [], [], []), set[str]()
    invite = mail_invitation if has_mail() else invitation_link
    with locked(project):
        members = {user.email.lower() for user in members_of(project)}
        waiting = {each.address.lower() for each in open_invitations().filter(project=project)}
        for address, name in invitees:
            if (key := address.lower()) in listed:
                result.repeated.append(address)
            elif key in members:
                result.members.append(address)
            elif key in waiting:
                result.invited_before.append(address)
            else:
                result.links[address] = invite(
                    project, address=address, role=role, invitee=name, made_by=made_by
                )
            listed.add(key)
    return result
