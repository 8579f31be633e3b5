"""Finds the links that a record's text makes to other records, and how certain each one is.

Only an explicit field, or a sentence that says nothing else, takes a record out of force. Any
other mention becomes a `Doubt`, with a link for a person to confirm.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from decisions.imports.formats import statuses
from decisions.imports.formats.adr.outline import (
    ITEM,
    LINK,
    is_label,
    is_wrapped,
    plain,
    without_strikethrough,
)
from decisions.imports.formats.markdown import linked_name
from decisions.imports.formats.records import Doubt, Log, LogRecord, Remark
from decisions.imports.formats.vocabulary import in_english

Target = str | int  # a file's name, an id or a number
Finder = Callable[[Target, LogRecord], LogRecord | None]

_VERBS = {
    "amended_by": rf"amended(?= (?:{statuses.PARTLY} )?(?:by|in)\b)"
    r"|(?:updated|modified|revised)(?= by\W{1,4}(?:(?<=\[)|adr))",
    "amends": r"amends",
    "superseded_by": r"super[sc]eded|replaced|obsoleted|overturned|overridden|reversed|revoked"
    rf"|rescinded|deprecated(?= (?:{statuses.PARTLY} )?by\b)",
    "supersedes": r"super[sc]ed(?:es?|ing)|replac(?:es|ing)|obsoletes|overturns|overrides"
    r"|reverses|revokes|rescinds",
    "rests_on": r"rests on|depends on|builds on",
    "other": r"relate[sd]|see also|refine[sd]|clarifie[sd]|extend(?:s|ed)|reference[sd]",
}
_VERB = "|".join(rf"(?<![^\W_])(?P<{kind}>{words})(?![^\W_])" for kind, words in _VERBS.items())
_ANY_VERB = re.compile(_VERB, re.I)
_OPENS_WITH_VERB = re.compile(rf"\W{{0,9}}(?:{statuses.PARTLY}\s*)?(?:{_VERB})", re.I)
_FIELD_NAME = re.compile(
    rf"{_OPENS_WITH_VERB.pattern}(?: {statuses.PARTLY})?(?: by)?[*_ ]{{0,4}}([:：|]|$)", re.I
)
_ID = re.compile(r"\b[A-Z]{1,8}(?:-[A-Z]{1,8})?[-_]?\d{1,8}(?:[-.]\d{1,4}){0,3}[a-z]?(?!\w)")
# Links match first, so that a verb or a number in a link's text is ignored.
_TOKEN = re.compile(
    rf"(?P<link>{LINK.pattern})|(?<![\w./-])(?P<file>[\w./-]{{1,200}}\.md)\b"
    r"|\b(?:(?:[a-z]{1,8}-)?adr|decision)[-_ #]{0,2}(?P<number>\d{1,6})(?![\d-])"
    rf"|(?<![\w/-])(?P<id>(?-i:{_ID.pattern}))"
    rf"|(?<![\w./-])(?P<bare>#?\d{{1,6}})(?![\w/%-]|[.,:]\d)|{_VERB}",
    re.I,
)
_SENTENCE = re.compile(rf"(?:{LINK.pattern}|[^.!?。]|[.!?](?![*_]{{0,2}}(?:\s|$)))++[.!?。]?")
_LIST_SEPARATOR = re.compile(rf"^[\W_]*$|(?:[,&+;、]|{statuses.THEN}|\bas well as)[\W_]*$", re.I)
_OWN_CLAUSE = re.compile(r"[\s*_]*(?:is|was|has|stays|remains|stands|still)\b", re.I)
_EMPTY_VALUE = re.compile(r"(?:\W|by)*(?:n/?a|none|nothing|no|tbd)\b", re.I)
_POSSESSIVE = re.compile(r"[*_`]*['’]s\b")
_REMARK = re.compile(r"(?:[(,;:|—–]| - )(?!\W*for\b|.*\b(?:only|except)\b).*", re.I)
_BY = re.compile(r".{0,20}\bby\b", re.I)
_MAX_GAP_CHARS = 60  # between a verb and the record that it names
# Limits for one sentence, since each verb rescans it.
_MAX_TOKENS, _MAX_VERBS = 200, 10
_QUOTED_CHARS = 300


class _Claim(NamedTuple):
    """What one link verb says."""

    kind: str  # "supersedes", "amends" or "rests_on"
    is_passive: bool
    is_own: bool  # whether its subject is surely the record that holds it
    is_field: bool
    named: list[re.Match[str]]  # the references that follow it
    qualifier: str  # the words around those references, without a closing remark
    sentence: str


def _claim(tokens: list[re.Match[str]], is_field: bool) -> _Claim:
    """`tokens` runs from the verb to the end of its sentence."""
    verb, named = tokens[0], _named_after(tokens)
    sentence, kind = verb.string, verb.lastgroup or ""
    before, after = sentence[: verb.start()], sentence[verb.end() :]
    is_passive = kind.endswith("_by")
    if kind != "rests_on":
        is_partial = statuses.is_partial(before, after, active=not is_passive)
        kind = "amends" if is_partial or kind.startswith("amend") else "supersedes"
    qualifier = ""
    if named:
        end = next((t.start() for t in tokens[1:] if t.lastgroup in _VERBS), None)
        tail = _REMARK.sub("", sentence[named[-1].end() : end])
        qualifier = f"{sentence[verb.end() : named[0].start()]} {tail}"
    is_own = statuses.refers_to_this_record(before)
    return _Claim(kind, is_passive, is_own, is_field, named, qualifier, sentence)


class _Guess(NamedTuple):
    newer: LogRecord
    kind: str
    older: LogRecord
    stated_in: LogRecord
    sentence: str


class Linker:
    """Links a log's records. Call `read` for each text, and then `finish`."""

    def __init__(self, log: Log, find: Finder) -> None:
        self._log, self._find = log, find
        self._guesses: list[_Guess] = []
        self._missing: set[Remark] = set()

    def read(self, record: LogRecord, lines: list[str], *, is_field: bool = False) -> None:
        """`is_field` is for the value of an explicit field, such as the status."""
        for block in _blocks(lines):
            in_field = is_field or bool(_FIELD_NAME.match(block))
            for sentence in _SENTENCE.finditer(block) if _ANY_VERB.search(block) else ():
                tokens = list(islice(_TOKEN.finditer(sentence[0]), _MAX_TOKENS))
                verbs = [at for at, token in enumerate(tokens) if token.lastgroup in _VERBS]
                for at in verbs[:_MAX_VERBS]:
                    if tokens[at].lastgroup != "other":
                        self._read_verb(record, tokens, at, in_field)

    def read_successor(self, record: LogRecord, status: str) -> None:
        """A status such as "Deprecated, see ADR 17" names a successor with no verb."""
        if _has_ended(record) and not record.links.get("superseded_by"):
            for token in islice(_TOKEN.finditer(next(_blocks(status.split("\n")), "")), 3):
                if token.lastgroup in ("link", "file", "number"):
                    for newer in self._records([token], record, report=True):
                        self._link(record, "superseded_by", newer)
                if token.lastgroup not in ("superseded_by", "bare", "id"):
                    return

    def _read_verb(
        self, record: LogRecord, tokens: list[re.Match[str]], at: int, is_field: bool
    ) -> None:
        verb = tokens[at]
        before, after = verb.string[: verb.start()], verb.string[verb.end() :]
        if statuses.is_denied(before) or _EMPTY_VALUE.match(after):
            return
        claim = _claim(tokens[at:], is_field)
        subject = tokens[at - 1] if at and not tokens[at - 1]["bare"] else None
        if claim.kind == "rests_on":
            for other in self._records(claim.named, record) if claim.is_own else ():
                self._link(record, claim.kind, other)
            self._cite(record, claim, claim.is_own)
        elif claim.is_passive and not claim.is_own and subject and _target(subject) is not None:
            self._read_about_another(record, subject, claim)
        elif claim.named:
            self._read_about_itself(record, claim)

    def _read_about_another(self, record: LogRecord, subject: re.Match[str], claim: _Claim) -> None:
        """Reads "D-1 is superseded", where the record that says so is the successor by default."""
        is_certain = not claim.named and _says_nothing_else(claim.sentence, [])
        for older in self._records([subject], record):
            for newer in self._records(claim.named, older) or [record]:
                if is_certain and not _has_ended(older):
                    self._link(newer, claim.kind, older)
                else:
                    self._guesses.append(_Guess(newer, claim.kind, older, record, claim.sentence))

    def _read_about_itself(self, record: LogRecord, claim: _Claim) -> None:
        others = self._records(claim.named, record, report=claim.is_own)
        is_passive, is_ending = claim.is_passive, claim.kind == "supersedes"
        if not is_ending or (is_passive and _has_ended(record)):
            is_certain = claim.is_own  # it takes nothing out of force
        elif is_passive and not _BY.match(claim.qualifier):
            is_certain = is_passive = False  # "Replaced ADR 3" may be a past tense
        else:
            said = claim.qualifier if claim.is_field else claim.sentence
            is_certain = claim.is_own and _says_nothing_else(said, others)
        for other in others:
            newer, older = (other, record) if is_passive else (record, other)
            if not is_certain:
                is_part = _POSSESSIVE.match(claim.sentence, claim.named[-1].end())
                kind = "amends" if is_part else claim.kind
                self._guesses.append(_Guess(newer, kind, older, record, claim.sentence))
            elif is_passive and is_ending:
                self._link(record, "superseded_by", other)
            else:
                self._link(newer, claim.kind, older)
        if not claim.is_passive:
            self._cite(record, claim, is_certain)

    def _cite(self, record: LogRecord, claim: _Claim, is_certain: bool) -> None:
        """An id that the log does not hold may be that of a decision already in the project."""
        for token in claim.named if claim.is_own else ():
            id = _ID.search(token[0].partition("](")[0]) if ".md" not in token[0] else None
            target = _target(token)
            if not id or (target is not None and self._find(target, record)):
                continue
            if is_certain and (claim.kind, id[0]) not in record.cited:
                record.cited.append((claim.kind, id[0]))
            elif not is_certain and "-" in id[0]:
                message = f"The text may link this to {id[0]}, which is not in this log."
                link = f"{claim.kind} {id[0]}"
                record.doubts.append(Doubt("link", message, _quoted(claim.sentence), link))

    def _records(
        self, tokens: list[re.Match[str]], source: LogRecord, *, report: bool = False
    ) -> list[LogRecord]:
        records = []
        for token in tokens:
            if (target := _target(token)) is None:
                continue
            if other := self._find(target, source):
                records += [] if other is source else [other]
            elif report and not token["id"]:  # an unknown id may be a ticket's
                name = f"number {target}" if isinstance(target, int) else target
                self._missing.add(
                    Remark(source.where, f"links to {name}, which matches no single record")
                )
        return records

    def _link(self, record: LogRecord, kind: str, other: LogRecord) -> None:
        if other is not record and not {other.ref, other.id} & set(record.links.get(kind, [])):
            record.links.setdefault(kind, []).append(other.ref)

    def finish(self) -> None:
        """Offers each guess that no certain link has settled."""
        self._log.warnings += sorted(self._missing)
        linked, replaced = set(), set()
        for record in self._log.records if self._guesses else ():
            for kind in ("supersedes", "superseded_by", "amends"):
                linked |= {frozenset((record.ref, name)) for name in record.links.get(kind, [])}
            replaced.update(record.links.get("supersedes", []))
        for guess in self._guesses:
            pair = frozenset((guess.newer.ref, guess.older.ref))
            has_successor = guess.older.ref in replaced or guess.older.links.get("superseded_by")
            if len(pair) == 2 and pair not in linked and not has_successor:
                linked.add(pair)
                _offer(guess)


def _offer(guess: _Guess) -> None:
    if guess.stated_in is guess.older and guess.kind == "supersedes":
        record, kind, other, says = guess.older, "superseded_by", guess.newer, "is replaced by"
    else:
        record, kind, other = guess.newer, guess.kind, guess.older
        says = "replaces" if kind == "supersedes" else "changes part of"
    message = f"The text may mean that this {says} “{other.fields['what'][:80]}”."
    record.doubts.append(Doubt("link", message, _quoted(guess.sentence), f"{kind} {other.ref}"))


def _quoted(sentence: str) -> str:
    return plain(sentence[: 10 * _QUOTED_CHARS])[:_QUOTED_CHARS]


def _has_ended(record: LogRecord) -> bool:
    return record.status in ("superseded", "retired")


def _says_nothing_else(text: str, named: list[LogRecord]) -> bool:
    """Whether it has only link verbs, references, the titles of those records and filler words."""
    if len(text := LINK.sub(" ", text)) > 10 * _QUOTED_CHARS:
        return False
    text = plain(text).lower()
    for record in named:
        text = text.replace(record.fields["what"].lower().rstrip("."), " ")
    return statuses.is_filler(re.sub(r"[\w./-]*\d[\w./-]*", " ", _TOKEN.sub(" ", text)))


def _named_after(tokens: list[re.Match[str]]) -> list[re.Match[str]]:
    """The list of references that follows the verb in `tokens[0]`."""
    sentence, named, end = tokens[0].string, list[re.Match[str]](), tokens[0].end()
    for token in tokens[1:]:
        gap = re.sub(r"\([^()]*\)", "", sentence[end : token.start()])
        if token.lastgroup in _VERBS or (not named and len(gap) > _MAX_GAP_CHARS):
            break
        if (token["bare"] and not _is_reference(token, gap)) or (named and "(" in gap):
            continue
        if named and (not _LIST_SEPARATOR.search(gap) or _OWN_CLAUSE.match(sentence, token.end())):
            break
        named.append(token)
        end = token.end()
    return named


def _is_reference(number: re.Match[str], gap: str) -> bool:
    """True for "replaced by 002", and false for "replaces 3 vans" and "replaced in 2021"."""
    counts_things = re.match(r" (?!and\b)\w", number.string[number.end() : number.end() + 5])
    is_next = re.fullmatch(r"(?:[\W_]|by|and)*", gap, re.I)
    return bool(is_next) and (number[0][0] in "0#" or not counts_things)


def _target(token: re.Match[str]) -> Target | None:
    if token.lastgroup in _VERBS:
        return None
    if token["number"] or token["bare"]:
        return int((token["number"] or token["bare"]).lstrip("#"))
    if token["id"]:
        return token["id"]
    link = LINK.match(token[0])
    written = link[2].strip("<>() ") if link else token["file"]
    name = linked_name(re.split(r"(?<=\.md)[#?]", written)[0])
    if name.lower().endswith((".md", ".markdown", ".mdx")):
        return None if re.search(r"xxx|nnn|yyyy", name, re.I) else name
    number = link and re.match(r"adr[-_ #]{0,2}(\d{1,6})\b", link[1], re.I)
    return int(number[1]) if number else None


def _blocks(lines: list[str]) -> Iterator[str]:
    """Each paragraph, list item, table row and label, on one line and with English verbs."""
    groups: list[list[str]] = []
    for previous, line in zip(["", *lines], lines, strict=False):
        stands_alone = is_label(line) or "|" in line or _OPENS_WITH_VERB.match(in_english(line))
        continues = previous.strip() and not (stands_alone or ITEM.match(line))
        if not (continues or is_wrapped(previous, line)):
            groups.append([])
        groups[-1].append(line.strip("> \t"))
    heading = ""  # a verb alone on its line applies to the list below it
    for group in groups:
        if not (block := in_english(without_strikethrough(" ".join(group)).strip())):
            continue
        if (name := _FIELD_NAME.match(block)) and not block[name.end() :].strip(":*_ "):
            heading = block.strip(":*_ ")
            continue
        is_listed = (ITEM.match(block) or _TOKEN.match(block)) and not is_label(block)
        heading = heading if is_listed and not _OPENS_WITH_VERB.match(block) else ""
        yield f"{heading}: {ITEM.sub('', block)}" if heading else block


def is_link_field(name: str) -> bool:
    return bool(_FIELD_NAME.fullmatch(name))


def id_key(id: str) -> str:
    """Normalises an id, so that D-3, D3 and D-003 are equal."""
    return re.sub(r"[-_ #]*0*(\d+)", r"-\1", id.upper())


def link_rows(log: Log) -> None:
    """Reads what the cells of a table, or of a YAML or JSON list, say about other rows."""
    rows = [record for record in log.records if record.id and "type" not in record.fields]
    named: list[tuple[Target, LogRecord]] = [(id_key(row.id), row) for row in rows]
    named += [(int(n[1]), row) for row in rows if (n := re.fullmatch(r"\D*(\d{1,6})", row.id))]
    counts = Counter(name for name, _ in named)
    unique = {name: row for name, row in named if counts[name] == 1}
    linker = Linker(log, lambda name, _: unique.get(id_key(name) if type(name) is str else name))
    for row in rows:
        context = row.fields.get("context")
        cells = [row.fields.get(name) for name in ("what", "why", "body")]
        for cell in cells + (list(context.values()) if isinstance(context, dict) else []):
            if isinstance(cell, str) and _ANY_VERB.search(in_english(cell)):
                linker.read(row, cell.split("\n"))
    linker.finish()
