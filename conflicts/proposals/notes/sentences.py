"""Classifies one sentence by the cue words in `cues.toml`, and finds its title and reason."""

import re
import tomllib
from collections.abc import Collection
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any

_LIST_NAME = re.compile(r"\{([a-z_]+)\}")

_FEWEST_TITLE_WORDS = 2
_EDGES = " ,;:.!?-–—"


@cache
def _lists() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("cues.toml").read_text("utf-8"))


def _expanded(template: str) -> str:
    def any_of(name: re.Match[str]) -> str:
        cues = "|".join(_expanded(each.replace("'", "['’]")) for each in _lists()[name[1]])
        return rf"(?:(?:(?<!\w)|(?!\w))(?:{cues})(?:(?!\w|['’-]\w)|(?<!\w)))"

    return _LIST_NAME.sub(any_of, template)


@cache
def cue(template: str) -> re.Pattern[str]:
    """A regular expression in which `{name}` stands for any cue of that list."""
    return re.compile(_expanded(template), re.IGNORECASE)


def rewritten(title: str) -> str:
    for opening, replacement in _lists()["rewrites"].items():
        if found := cue(opening.replace("'", "['’]")).match(title):
            return str(replacement) + title[found.end() :]
    return title


def without_filler(sentence: str) -> str:
    opening = cue(r"(?:(?:{filler}|@here|@channel)[\s,.:!–—-]+|[^\w\s$€£+:\"“'(@#-]+ ){1,6}")
    found = opening.match(sentence)
    spoken = sentence[found.end() :] if found else sentence
    return cue(r",? \b(?:um+|uh+)\b,?|, (?:like|you know),").sub("", spoken)


def without_owner(sentence: str) -> tuple[str, str]:
    """The sentence, and the name in a closing "(owner: Ada)"."""
    found = cue(r"(?: [(\[]|[,;] | [-–—] ){owner_label}: @?([^:()\[\]]{1,60}?)[)\].]*$").search(
        sentence
    )
    return (sentence[: found.start()], found[1]) if found else (sentence, "")


def title_and_reason(statement: str) -> tuple[str, str]:
    statement = cue(r"(?: ?[,;(–—-]| and) ?{closing}[\W\d]*$").sub("", statement)
    if found := cue(r"(?:because|since|given that) ([^,]+), (.+)").match(statement):
        return _title(found[2]), tidy(found[1])
    for found in cue(r"[ (]({because}|{reason_label}:) ").finditer(statement):
        title, reason = statement[: found.start()], statement[found.end() :]
        if len(title.split()) >= _FEWEST_TITLE_WORDS:
            if cue("{because_kept}").fullmatch(found[1]):
                reason = f"{found[1]} {reason}"
            is_bracketed = found[0].startswith("(")
            return _title(title), tidy(reason.replace(")", "", 1) if is_bracketed else reason)
    return _title(statement), ""


def _title(text: str) -> str:
    text = cue(r"(?:,? {tail}|,? (?:mainly|mostly)| :\w+:| [^\w\s%)\"”€$£]+)[.?!]*$").sub("", text)
    text = cue(r"^(?:{softener} )+").sub("", text.strip(_EDGES))
    return tidy(rewritten(text))


def tidy(text: str) -> str:
    text = text.strip(_EDGES)
    keeps_its_case = re.match(r"[a-z]+[A-Z]|\S+[./_]\w", text)  # iOS, example.com
    return text if keeps_its_case else text[:1].upper() + text[1:]


class Kind(StrEnum):
    DECISION = "decision"
    SUGGESTION = "suggestion"
    DECLINED = "declined"
    UNDECIDED = "undecided"
    QUESTION = "question"
    ACTION = "action"
    OTHER = "other"


_LABELLED = {kind.value: kind for kind in Kind} | dict.fromkeys(
    ("update", "people", "owner", "detail"), Kind.OTHER
)


def read_sentence(
    sentence: str, label: str, section: str, people: Collection[str]
) -> tuple[Kind, str]:
    """Its kind, and its words without the lead-in. Its own label overrides its section's."""
    text = without_filler(sentence)
    kind, rest = _by_wording(text, people)
    if label in _LABELLED and label != "decision":
        return _LABELLED[label], rest
    if label == "decision" or section == "decision":
        if kind == Kind.UNDECIDED or (not label and kind == Kind.QUESTION):
            return kind, rest
        if not label and (_is_assigned(text, people) or cue("{routine}").search(text)):
            return Kind.ACTION, text
        return Kind.DECISION, rest
    if section in _LABELLED and not (kind == Kind.DECISION and _lead_in(text)):
        return _LABELLED[section], rest
    return kind, rest


def _by_wording(text: str, people: Collection[str]) -> tuple[Kind, str]:
    suggested = cue("{suggested}:? ").match(text)
    rest = text[suggested.end() :] if suggested else text
    if text.endswith("?") and not suggested:
        return Kind.QUESTION, text
    if cue("{undecided}").search(text.rstrip(".")):
        return Kind.UNDECIDED, text
    if cue("{earlier}|{routine}").search(text):
        return Kind.OTHER, text
    if _is_assigned(text, people):
        return Kind.ACTION, text
    if not suggested and (lead_in := _lead_in(text)):
        return _after_lead_in(text[: lead_in.start()], text[lead_in.end() :].lstrip(":, "))
    if cue("{declined}").search(text):
        return Kind.DECLINED, rest
    if _is_errand(rest) or cue("{own_task}").match(text):
        return Kind.ACTION, text
    if not text.endswith("?") and not cue("{hedge}").search(text):
        states = "{firm}" if suggested else "{firm}|{intended}"
        if cue(states).search(text.rstrip(".!")):
            return Kind.DECISION, rest
    return (Kind.SUGGESTION if suggested else Kind.OTHER), rest


def _lead_in(text: str) -> re.Match[str] | None:
    found = cue("{decided}").search(text)
    # "The agreed price" and "the bug was resolved on Monday" announce nothing.
    is_other_use = found and cue(r"(?:\b(?:the|an|i)|(?<!\bit) (?:was|were|is|been|got)) $").search(
        text[: found.start()]
    )
    return None if found and is_other_use and not cue("deci|consensus").match(found[0]) else found


def _after_lead_in(subject: str, rest: str) -> tuple[Kind, str]:
    if cue("{opinion}").search(rest) and not cue("{because}").search(rest):
        return Kind.OTHER, rest
    if cue(r"against {pronoun}").match(rest):
        return Kind.DECLINED, subject
    return (Kind.ACTION if _is_errand(rest) else Kind.DECISION), rest


def _is_errand(text: str) -> bool:
    return bool(cue("(?:{intended} )?(?:{softener} )?{errand}").match(text.rstrip(".!?")))


def _is_assigned(text: str, people: Collection[str]) -> bool:
    """As in "Ada to send the deck". Unless Ada is known as a person, the verb must show it."""
    found = cue(r"(@?[\w.'’-]+)(?: (?-i:[A-Z])[\w'’-]+)? ({takes_on}) (?!be\b)").match(text)
    if not found or cue("{group}|{decision_label}|the").search(text[: found.start(2)]):
        return False
    is_person = found[1].startswith("@") or found[1] in people
    return is_person or bool(cue("{volunteers} |{takes_on} {chore}").match(text, found.start(2)))
