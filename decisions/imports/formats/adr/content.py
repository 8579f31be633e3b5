"""Extracts one ADR's title, status, date, people and rationale from its outline."""

import re
from itertools import takewhile
from pathlib import PurePosixPath

from decisions import limits
from decisions.imports.formats.adr.outline import (
    ITEM,
    LINK,
    Outline,
    as_displayed,
    plain,
    unlabelled_status,
)
from decisions.imports.formats.dates import read_date
from decisions.imports.formats.records import LogStatus
from decisions.imports.formats.statuses import (
    PARTLY,
    is_crossed_out,
    is_struck,
    parse_status,
    without_cross,
)
from decisions.imports.formats.vocabulary import in_english
from decisions.ledger.payloads import Fields

_WHY_CHARS = 900
_NAME_DATE = re.compile(r"((?:19|20)\d\d)[-_.]?(0[1-9]|1[0-2])(?:[-_.]?([0-3]\d))?(?![^\W_])")
_NAME_NUMBER = re.compile(r"(?:[a-z]{1,8}[-_]adr[-_ ]?|[a-z]{2,4}[-_ ]?)?(\d{1,6})(?!\d)", re.I)
# "3 replicas per shard" and "2.5% fee" start with a number that is part of the title.
_TITLE_NUMBER = re.compile(
    r"\[?(?:(?:m?adr|decision)[-_ #:]{0,3}\d{1,8}\b\]?|0\d{1,5}\b\]?(?!\.\d)"
    r"|\d{1,8}(?:[.:)\]](?!\d)| [-–—] ))[-–—.: ]*",
    re.I,
)
_TITLE_STATUS = re.compile(
    r"^[\[(]([^\[\]()]{3,60})[\])]|[\[(]([^\[\]()]{3,60})[\])]$|^(\w{3,12}):| [-–—] (\w{3,12})$"
)
_STATUS_WORD = re.compile(
    r"(?:status: )?(?:accepted|approved|proposed|draft|rejected|deprecated|obsolete|withdrawn"
    r"|super[sc]eded)(?: by .*)?",
    re.I,
)
_ONLY_LINKS = re.compile(rf"\W*(?:{PARTLY}\s*)?(?:super[sc]edes|replaces|amends|amended)\b", re.I)
_DATES = ("date", "decision date", "date decided", "decided", "decided on")
# Other labels of a date, the best first. The last says only when the file was touched.
_OTHER_DATES = [
    re.compile(rf"(?:date )?(?:{events}) ?(?:at|on|date|from)?")
    for events in (
        "decided|adopted|accepted|approved|approval|agreed|ratified|stabili[sz]ed|effective",
        "created|creation|published|proposed",
        "(?:last ?)?(?:updated|modified)|lastmod",
    )
]
_OWNERS = (
    *("deciders", "decision makers", "decision maker", "decider", "owner", "owners", "who"),
    *("decided by", "decision made by", "made by"),
)
_DECISION = (
    "decision outcome|decisions?",
    "(the|final|our) decision|outcome|chosen .*|proposal",
    # "Locked decisions" and "Decision and rationale", but not "Related decisions".
    r"(?!.*\b(related|open|other|previous|prior|earlier|future|pending|deferred|rejected|non)\b)"
    r"(\w+ ){0,2}decisions?( (made|taken|summary|statement|details|(and )?rationale|and \w+))?"
    "|what we (have )?decided|resolution|(proposed )?solution",
)
_CONTEXT = ("context.*", "problem.*|background|motivation|rationale|summary")
_OPTIONS = "(considered )?(options|alternatives)( considered)?"
_OPTION_LABEL = re.compile(r"^(?:option|alternative) (\w{1,2})\b[-–—:.) ]*", re.I)


def date_in_name(path: str) -> str:
    found = _NAME_DATE.match(PurePosixPath(path).stem)
    return "-".join(filter(None, found.groups())) if found else ""


def number_in_name(path: str) -> int | None:
    found = _NAME_NUMBER.match(PurePosixPath(path).stem)
    return int(found[1]) if found and not date_in_name(path) else None


def title_and_status(page: Outline) -> tuple[str, str]:
    """The title without its number, and any status that was written into it."""
    title, status = plain(page.title) or plain(page.title.replace("~~", "")), ""
    title = _without_number(title, page.path)
    for found in _TITLE_STATUS.finditer(title):
        if _STATUS_WORD.fullmatch(word := next(filter(None, found.groups()))):
            rest = title[: found.start()] + title[found.end() :]
            title, status = _without_number(rest.strip(" :"), page.path), word
            break
    if not status and is_crossed_out(title):
        title, status = _without_number(without_cross(title), page.path), "Rejected"
    elif not status and is_struck(_without_number(page.title, page.path)):
        title, status = _without_number(plain(page.title.replace("~~", "")), page.path), "Retired"
    return title or _title_from_name(page.path), status


def _without_number(title: str, path: str) -> str:
    if found := _TITLE_NUMBER.match(title):
        return title[found.end() :]
    first, _, rest = title.partition(" ")
    return rest if first in (str(number_in_name(path)), "ADR:") else title


def _title_from_name(path: str) -> str:
    stem = PurePosixPath(path).stem
    prefix = _NAME_DATE.match(stem) or re.match(r"(?:adr[-_ ]?)?\d+(?![^\W_])", stem, re.I)
    words = re.sub(r"[-_ ]+", " ", stem[prefix.end() if prefix else 0 :]).strip(" .") or stem
    return words[:1].upper() + words[1:]


def status_text(page: Outline) -> str:
    labelled = as_displayed(page.value("status", "state")).strip()
    return labelled or title_and_status(page)[1] or unlabelled_status(page.sections[0].lines)


def status_line(text: str) -> str:
    line = next((line for line in text.split("\n") if line.strip()), "")
    return plain(ITEM.sub("", line[:2000], count=1))


def parse_adr_status(text: str) -> LogStatus | None:
    """The status that a Status section means. Empty means in force, and None unknown."""
    first, *rest = text.strip()[:2000].split("\n")
    paragraph = [ITEM.sub("", first), *takewhile(lambda x: x.strip() and not ITEM.match(x), rest)]
    wording = plain(LINK.sub(_neutral_link_text, " ".join(paragraph)))
    wording = re.sub(r"(?i)^\W*status\b", "", wording)
    if not wording.strip("-–—:*_ ✅✔\ufe0f"):
        return "in_force"
    # In adr-tools, the status of an accepted record may hold only "Amends …" or "Supersedes …".
    return parse_status(wording) or ("in_force" if _ONLY_LINKS.match(in_english(wording)) else None)


def _neutral_link_text(link: re.Match[str]) -> str:
    """Hides a linked record's title, whose words could be mistaken for a status."""
    return "ADR-0" if link.start() and ".md" in link[2] else link[1]


def date_label(page: Outline) -> str:
    """The name of the label or section that best dates the decision."""
    if own := next((name for name in _DATES if page.value(name)), ""):
        return own
    names = [*page.labels, *(section.name for section in page.sections)]
    others = (name for pattern in _OTHER_DATES for name in names if pattern.fullmatch(name))
    return next((n for n in others if read_date(plain(page.value(n).partition("\n")[0]))), "")


def is_dated_by_an_edit(page: Outline) -> bool:
    return bool(_OTHER_DATES[-1].fullmatch(date_label(page)))


def date_text(page: Outline) -> str:
    written = page.value(label) if (label := date_label(page)) else ""
    written = plain(written.partition("\n")[0][:200]).replace("\\", "/").strip("[]")
    if not re.search(r"\d", written) and "date" not in page.labels:
        written = ""  # "Data" means date in Italian, but not in English
    if not written and (found := re.search(r"\b\d{4}-\d\d-\d\d\b(?!-)", plain(status_text(page)))):
        return "" if re.search(r"super[sc]eded", status_text(page), re.I) else found[0]
    return written


def _names(text: str) -> list[str]:
    parts = (plain(ITEM.sub("", line, count=1)) for line in text.split("\n"))
    return [name for part in parts for item in part.split(",") if (name := item.strip())]


def details(page: Outline) -> Fields:
    """The optional fields that the ADR has: owner, tags, domain and alternatives."""
    tags = [tag.strip("#`[]") for tag in _names(page.value("tags", "tag", "labels"))]
    found = {
        "owner": ", ".join(_names(page.value(*_OWNERS, "authors", "author")))[: limits.NAME_CHARS],
        "tags": [tag[: limits.NAME_CHARS] for tag in dict.fromkeys(tags) if tag],
        "domain": plain(page.labels.get("domain") or page.labels.get("category", "")),
        "alternatives": _alternatives(page),
    }
    return {
        name: value[: limits.LIST_ITEMS if isinstance(value, list) else limits.NAME_CHARS]
        for name, value in found.items()
        if value
    }


def why(page: Outline) -> str:
    """The decision followed by its context, shortened to fit `_WHY_CHARS`."""
    decision = _paragraphs(page.under(*_DECISION) or [page.labels.get("decision", "")])
    context = _paragraphs(page.under(*_CONTEXT) or [page.labels.get("context", "")])
    if not decision and not context:
        lines = [line for s in page.sections if s.name != "status" for line in s.lines]
        values = set(page.labels.values())
        said = [(x, x.partition(":")[2].partition(" · ")[0].strip("*_ ")) for x in lines]
        context = _paragraphs([line for line, value in said if value not in values])
    # A long decision leaves some room for its context.
    first = _truncate(decision, _WHY_CHARS - min(len(context), _WHY_CHARS // 3))
    return f"{first}\n\n{_truncate(context, _WHY_CHARS - len(first))}".strip()


def _paragraphs(lines: list[str]) -> str:
    blocks: list[list[str]] = [[]]
    for raw in lines[:400]:
        line = raw.lstrip("> \t")
        if not line.strip("-*_= ") or line.startswith(("#", "|", "![", "[!", "<", "{%")):
            blocks.append([])
        elif item := ITEM.match(line):
            blocks.append(["-", line[item.end() :]])
        else:
            blocks[-1].append(line)
    texts = filter(None, (plain(" ".join(block)[:5000]) for block in blocks))
    return "".join(("\n" if text.startswith("- ") else "\n\n") + text for text in texts).strip()


def _truncate(text: str, max_chars: int) -> str:
    if len(text) <= max_chars:
        return text
    ends = [end.end() for end in re.finditer(r"[.!?](?=\s)|。|[^:\n](?=\n)", text[: max_chars + 1])]
    return text[: ends[-1]] if ends else text[:max_chars].rsplit(" ", 1)[0] + "…"


def _alternatives(page: Outline) -> list[str]:
    """The options that were not chosen. Empty unless the ADR names the chosen one."""
    lines = page.under(_OPTIONS)
    options = [line[2:] for line in lines if line.startswith("# ")] or [
        line[item.end() :] for line in lines if (item := ITEM.match(line)) and line[0] != " "
    ]
    options = [plain(option) for option in options[: limits.LIST_ITEMS]]
    decision = _paragraphs(page.under(*_DECISION))
    sentence = re.search(r"(?:chosen option|we chose|we choose)\b(.{1,300})", decision, re.I)
    if not sentence:
        return []
    choice = f" {_words(re.split(r'(?i)because', sentence[1])[0])} "
    chosen = [option for option in options if _is_named(option, choice)]
    # Where "Postgres" and "Postgres with Citus" both match, the shorter one was not chosen.
    chosen = [a for a in chosen if not any(a != b and _words(a) in _words(b) for b in chosen)]
    others = (_OPTION_LABEL.sub("", option) for option in options if option not in chosen)
    return [other[: limits.NAME_CHARS] for other in others if other] if chosen else []


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))


def _is_named(option: str, choice: str) -> bool:
    label = _OPTION_LABEL.match(option)
    names = (_words(_OPTION_LABEL.sub("", option)), _words(label[0]) if label else "")
    return any(name and f" {name} " in choice for name in names)
