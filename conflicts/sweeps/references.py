"""Finds references to what is absent or out of force, and values that a source leaves out."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from conflicts.engine.lexicon import Lexicon
from conflicts.engine.parser.statements import read_statement
from conflicts.sweeps.findings import Side, SweepClash
from conflicts.sweeps.pairing import Pairer, Wording
from conflicts.sweeps.passages import Passage
from decisions.documents.metadata import Resolver
from decisions.imports.formats.markdown import linked_name
from decisions.ledger.identity import current_named
from decisions.models import Document, Project, Record

_FILE = re.compile(
    r"\]\(<?([^()\s:#]{1,300}?\.(?:md|txt))[#)\s>]|\[\[([^\[\]|#]{1,200}+)[|#\]]"
    r"|(?<![\w/:.(\[<-])((?:[\w-]{1,80}+/){0,8}+[\w-]{1,100}+\.md)\b(?!\])"
)
_NUMBERED = re.compile(r"\b(?:ADR[- ]?|[Dd]ecision #?|D-)0*+([1-9][0-9]{0,3})\b(?![-.][0-9])")
_ID = re.compile(r"\b[A-Z]{1,12}+(?:-[0-9]{1,12}+){1,4}+\b")
_OUR_ID = re.compile(r"IRP(?:-[0-9]+){4}")
# A sentence with one of these tells history, and does not claim that the thing holds.
_HISTORY = re.compile(
    r"super[sc]ed|replac|former|previous|earlier|original|retire|deprecat|obsolet|no longer"
    r"|used to|revisit|amend|\bwas\b|\bwere\b",
    re.IGNORECASE,
)
_GONE = {"removed": "is not among this project's documents", "superseded": "has been superseded"}

_VALUE_FOLLOWS_WITHIN = 20  # characters
_NOUNS = (
    "limit|cap|quota|threshold|timeout|period|duration|interval|deadline|window|price|fee|rate|size"
    "|count|length|amount|budget|delay|frequency|maximum|minimum|allowance|ttl"
)
_NAMED_VALUE = re.compile(
    rf"\b(?:the|its|their|that|your) ((?:[a-z-]{{2,24}}+ ){{1,3}}?)({_NOUNS})\b", re.IGNORECASE
)
_RELIES = re.compile(
    r"\b(?:when|once|after|until|before|within|if|exceed|reach|hit|beyond|past|depend|based on"
    r"|rel[iy]|according|(?:defined|set|specified|stated|given|described) (?:in|by)|per|see|uses?"
    r"|equal|must)",
    re.IGNORECASE,
)
_VAGUE = re.compile(
    r"\b(?:there (?:is|will be)|ha(?:s|ve)|with|apply|applies|enforce[sd]?) an? "
    r"|\b(?:certain|some|(?:is|are) limited)\b",
    re.IGNORECASE,
)


class Citations:
    """Finds what a passage cites."""

    def __init__(
        self, project: Project, documents: Sequence[Document], passages: Sequence[Passage]
    ) -> None:
        self.resolver = Resolver(documents)
        ids = {
            id
            for p in passages
            if p.source.is_target and "-" in p.text
            for id in _ID.findall(p.text)
        }
        self.records: dict[str, Record] = current_named(project, ids)
        self.numbered: dict[str, list[Document]] = {}
        for document in documents:
            name = posixpath.basename(document.path)
            if found := re.match(r"(?i:adr-|d-)?0*([1-9][0-9]{0,3})(?:\.|[-_](?![0-9]))", name):
                self.numbered.setdefault(found[1], []).append(document)
        # A document that cites something as history knows that it is no longer in force.
        self.cited_as_history = {
            (passage.source, target.path if isinstance(target, Document) else target.id)
            for passage in passages
            if passage.source.is_target and _HISTORY.search(_FILE.sub("", passage.text))
            for _, target in self.of(passage)
            if target
        }

    def of(self, passage: Passage) -> Iterator[tuple[str, Document | Record | None]]:
        """Each name as written, and what it names, if that exists."""
        here = passage.source.name
        files = _FILE.findall(passage.raw) if "[[" in passage.raw or "." in passage.raw[:-1] else []
        for linked, wiki, bare in files:
            name = linked_name(linked or wiki or bare)
            leaves = posixpath.normpath(posixpath.join(posixpath.dirname(here), name))
            found = self.resolver.resolve(name, here)
            found = found or self.resolver.resolve(posixpath.basename(name), here)
            # A path that leads out of the documents, or a bare file name, may be real elsewhere.
            if found or not (leaves.startswith(("..", "/")) or (bare and "/" not in bare)):
                yield name, found
        for id in _ID.findall(passage.text) if "-" in passage.text else []:
            if id in self.records or _OUR_ID.fullmatch(id):
                yield id, self.records.get(id)
        for cited in _NUMBERED.finditer(passage.text) if self.numbered and not files else []:
            holders = self.numbered.get(cited[1], [])
            if len(holders) < 2 and cited[0] not in self.records:
                yield cited[0], holders[0] if holders else None


def orphans_in(
    passage: Passage, citations: Citations, standings: dict[str, str]
) -> Iterator[SweepClash]:
    """`orphaned_reference`: something absent, superseded or retired is cited as current."""
    for name, target in citations.of(passage):
        if isinstance(target, Document):
            state, key = _GONE.get(standings[target.path]), target.path
        elif target:
            is_out = target.status in ("superseded", "retired", "rejected", "undone")
            state, key = f"has been {target.status}" if is_out else None, target.id
        else:
            state, key = "is not in this project", name
        is_history = (
            passage.background
            or not passage.asserts
            or (passage.source, key) in citations.cited_as_history
        )
        if state and not (target and is_history) and key != passage.source.name:
            yield SweepClash(
                "orphaned_reference",
                "medium" if target else "low",
                [Side("cites", name, [passage])],
                subject=f"Reference to {name}",
                concepts=frozenset([key.casefold()]),
                words=[],
                question=f"Does this still hold, now that {name} {state}?",
                reason=f"It cites {name}, which {state}.",
            )


def gaps_in(
    passage: Passage, pairer: Pairer, citations: Citations, lexicon: Lexicon
) -> Iterator[SweepClash]:
    """`underspecified`: the passage relies on a value that its source does not give."""
    named = _NAMED_VALUE.search(passage.text)
    if not named or passage.background or not _RELIES.search(passage.text):
        return
    topic, phrase = pairer.subject_terms(named[1])[-1:], named[1] + named[2]
    if (
        not topic
        or read_statement(passage.text, lexicon).defers
        or _has_value(named[0] + passage.text[named.end() :][:_VALUE_FOLLOWS_WITHIN], lexicon)
    ):
        return
    others = [wording for wording in pairer.holding(topic) if passage not in wording.places]
    cited = {
        target.path if isinstance(target, Document) else target.id
        for _, target in citations.of(passage)
        if target
    }
    noun = pairer.subject_terms(named[2])
    if cited:
        others = [s for s in others if any(place.source.name in cited for place in s.places)]
    if any(_has_value(wording.text, lexicon) for wording in others):
        return
    without_value = [
        wording for wording in others if cited or _leaves_open(wording, noun, pairer, lexicon)
    ]
    places = [
        place
        for wording in sorted(
            without_value, key=lambda s: not set(noun) <= set(pairer.subject_terms(s.text))
        )
        for place in wording.places
        if place.source.is_compared_with(passage.source)
        and (not cited or place.source.name in cited)
    ]
    if places:
        yield SweepClash(
            "underspecified",
            "medium",
            [Side("relies", phrase, [passage]), Side("omits", named[1].strip(), places[:1])],
            subject=phrase,
            concepts=frozenset(topic + noun),
            words=phrase.lower().split(),
            question=f"What is the {phrase}?",
        )


def _has_value(text: str, lexicon: Lexicon) -> bool:
    return any(c.quantities or c.moments for c in read_statement(text, lexicon).clauses)


def _leaves_open(wording: Wording, noun: tuple[str, ...], pairer: Pairer, lexicon: Lexicon) -> bool:
    """It defers the value, or says that there is one without giving it."""
    if read_statement(wording.text, lexicon).defers:
        return True
    return set(noun) <= set(pairer.subject_terms(wording.text)) and bool(
        _VAGUE.search(wording.text)
    )
