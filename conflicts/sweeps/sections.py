"""Uses headings to decide whether a statement is compared, and rewords it to stand alone."""

import re
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

_SAYS_NO = re.compile(
    r"\b(?:no|not|never|none|cannot|out of scope|excluded|deferred|later)\b|n['’]t\b", re.I
)
_FIRST_PART = re.compile(r"[:(;]| [—–-] ")
_POINTS_BACK = re.compile(
    r"^(?:Its?|They|Their|These|Those|Such|Both|Not all|(?:This|That) (?:one|will|\w+s))\b"
    r"|^(?:After|Beyond|Above|If) (?:that|this|so|not)\b|\bthese\.$|^(?:\w+ ){1,5}(?:it|them)\b"
)
_SUBJECT = re.compile(
    r"((?:[\w'’-]+ ){1,4}?)(?:is|are|was|were|will|can|must|may|shall|should|ha(?:s|ve)|gets?)\b"
)
_PRONOUN = re.compile(r"(.+[.!]) (?:It|They) (.+)")
_TERM = re.compile(r"^([^:.—–]{1,40}?)(?::| [—–-]) (?!means )")
OPENER = re.compile(
    r"[*_]*(?:A: )?(?:Yes|No|Nope|Not yet|Never|Sure|Of course|[A-Z]{1,4}-?[0-9]+)[.!][*_]*"
)
_ANSWERED = re.compile(r"(?:.*[.!] )?([^.!?]+)\? (.+)")
_QUESTION_WORDS = re.compile(
    r"^(?:(?:how(?: \w+)?|what|when|where|which|who|why) )?"
    r"(?:(?:can|could|do|does|did|is|are|am|will|may|should|must) )?(?:there )?",
    re.IGNORECASE,
)
_YES_OR_NO = re.compile(r"(?:(yes|sure|of course)|no|nope|not yet|never)(?:[.!,;:]| [—–-]) ?", re.I)


class Omission(Enum):
    """Why a passage is not compared. Each value completes "Passages that …"."""

    OPTION = "weigh an option"
    OPEN = "ask a question or leave it open"
    TODAY = "describe how things are today, or were"
    ABOUT = "are examples, references or facts about the document"
    CODE = "are code"
    LONG = "are too long to be one statement"


_OMITTED_SENTENCES = {
    Omission.TODAY: re.compile(
        r"\b(?:today(?!,? we (?:decided|agreed))|currently|at the moment|at present|right now"
        r"|so far|until now|previously|competitors?|(?:we|it|they) used to)\b",
        re.IGNORECASE,
    ),
    Omission.OPTION: re.compile(
        r"\bwould\b|(?<!\bis )(?<!\bare )(?<!\bbe )\b(?:floated|proposed|suggested|considered) "
        r"(?:an?|the|that|\w+ing)\b|(?:^|[:;,(—–] ?)(?:[Rr]ejected|[Nn]ot chosen)\b"
    ),
}


def omission_of(sentence: str) -> Omission | None:
    """For a sentence that decides nothing, whatever its section."""
    return next((why for why, sign in _OMITTED_SENTENCES.items() if sign.search(sentence)), None)


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_NUMBERING = re.compile(r"^(?:(?:ADR|RFC)[- ]?)?[0-9][0-9.]*[.:)]?\s+(?:[—–-] )?|[:.]$")
_PARTS = re.compile(r",? (?:and|&|/) |, ")
# A heading must be all of one of these: "Links" lists references, and "Share links" is a feature.
_OMITTED_HEADINGS = {
    Omission.OPTION: _any_of(
        r"(?:\w+ )?alternatives?(?: \w+){0,2}|options?(?: we)?(?: considered| weighed)?",
        r"(?:option|alternative) [0-9a-z]\b.*|pros|cons(?: of .*)?|considered|rejected",
        r"(?:considered|other|possible|rejected|discarded) (?:options?|solutions|ideas|approaches)",
    ),
    Omission.OPEN: _any_of(
        r"(?:open|unresolved|outstanding) (?:questions?|issues|points)|(?:still|left) open",
        r"unknowns|undecided|not (?:yet )?(?:decided|agreed)|raised|deferred|parked|parking lot",
        r"maybe|ideas|future (?:work|ideas|considerations)",
    ),
    Omission.TODAY: _any_of(
        r"(?:the )?current (?:state|situation|status|behaviou?r|process)|today|status quo",
        r"where we are(?: today| now)?|how (?:it works|things work) today|competitors?",
    ),
    Omission.ABOUT: _any_of(
        r"change ?log|(?:revision |version |document )?history|status|examples?|attendees",
        r"references|(?:related |useful |external )?links|see also|further reading",
    ),
}
_BACKGROUND = _any_of(
    r"(?:the )?(?:context|background|problems?(?: statement)?|motivation|why|opportunity)",
    r"(?:decision )?drivers|what we heard|research|feedback",
)
_RULED_OUT = _any_of(
    r"\b(?:non|anti)[- ]?goals?\b|\bout(?:side)?[- ](?:of[- ])?(?:the )?scope\b",
    r"^exclu(?:sions|ded)$",
    r"\bnot (?:in scope|in this|in v[0-9]|planned|included|supported|doing|building|goals)\b",
    r"\b(?:we(?: are|'re| will| do)|will) not\b|\bwon't\b|\bleft out$",
)
_ALSO_IN = _any_of(r"(?<!non-)(?<!non )\bgoals (?:and|&|/)|\bin(?: scope)? (?:and|&|/) out")
_ENDS_IN_NOT = _any_of(r"(?:won't|will not|do not|don't)$")
_GENERIC_HEADING = _any_of(
    r"(?:the )?(?:decisions?(?: outcome)?|overview|summary|details?|notes?|rules?|goals?|scope)",
    r"(?:(?:non-)?functional )?requirements?|intro(?:duction)?|general|description|outcomes?",
    r"rationale|prd|timeline|features|(?:\w+ )?consequences|faq",
)
_GLOSSARY = _any_of(
    r"glossary|definitions|(?:key )?(?:terms|concepts)|terminology|vocabulary",
    r"(?:words|terms) we use",
)
DENIAL = "We will not"


class Section(NamedTuple):
    topic: str = ""
    omission: Omission | None = None  # why it asserts nothing
    background: bool = False
    denial: str = ""  # the words that turn one of its items into a no
    defines: bool = False
    question: str = ""  # that it answers


def _is_all(pattern: re.Pattern[str], name: str) -> bool:
    return all(map(pattern.fullmatch, _PARTS.split(name)))


def denial_in(name: str) -> str:
    """The prefix that negates items under a heading such as "Non-goals", or else ""."""
    name = name.replace("’", "'").rstrip(": ")
    if name.endswith("?") or not _RULED_OUT.search(name) or _ALSO_IN.search(name):
        return ""
    return DENIAL if _ENDS_IN_NOT.search(name) else f"{DENIAL} offer"


def section_under(title: str, headings: Sequence[str]) -> Section:
    """`headings` are those below the document's title, the outermost first."""
    title, *names = (_NUMBERING.sub("", each) for each in (title, *headings))
    omissions = (
        why for name in names for why, known in _OMITTED_HEADINGS.items() if _is_all(known, name)
    )
    topics = [
        name
        for name in (title, *names)
        if name
        and not (_GENERIC_HEADING.fullmatch(name) or _is_all(_BACKGROUND, name) or denial_in(name))
    ]
    last = names[-1] if names else title
    return Section(
        topic=topics[-1] if topics else "",
        omission=next(omissions, None),
        background=any(_is_all(_BACKGROUND, name) for name in names),
        denial=next(filter(None, map(denial_in, reversed(names))), ""),
        defines=bool(_GLOSSARY.fullmatch(last)),
        question=last if last.endswith("?") else "",
    )


def in_running_text(phrase: str) -> str:
    """Without its opening capital, unless that belongs to a name such as "SMS" or "GitHub"."""
    first = phrase.partition(" ")[0]
    return phrase if first[1:] != first[1:].lower() else phrase[:1].lower() + phrase[1:]


def denied(item: str, denial: str) -> str:
    """Negates an item under "Non-goals", unless it is already negative."""
    says_no = _SAYS_NO.search(_FIRST_PART.split(item)[0])
    return item if says_no else f"{denial} {in_running_text(item)}"


def as_definition(item: str) -> str:
    return _TERM.sub(r"\1 means ", item, count=1)


def points_back(sentence: str) -> bool:
    return bool(_POINTS_BACK.search(sentence))


def for_rules(text: str) -> str:
    """The rules read no questions and follow no pronouns, so these become plain statements."""
    if "? " in text and (answered := _ANSWERED.fullmatch(text)):
        asked, answer = _QUESTION_WORDS.sub("", answered[1]), answered[2]
        if not (verdict := _YES_OR_NO.match(answer)):
            return f"{asked}: {answer}"
        return f"{'' if verdict[1] else 'Never '}{asked}. {answer[verdict.end() :]}".strip()
    if ". " in text and (both := _PRONOUN.fullmatch(text)) and (subject := _SUBJECT.match(text)):
        return subject[1] + both[2]
    return text
