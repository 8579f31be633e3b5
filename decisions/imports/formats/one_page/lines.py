"""What one line of a log says: a label and its value, or a title with its id, date and status."""

import re
from dataclasses import dataclass
from functools import lru_cache

from decisions.imports.formats import vocabulary
from decisions.imports.formats.adr.outline import plain
from decisions.imports.formats.statuses import SHORTCODE, is_crossed_out, standing_of, uncrossed

ITEM = re.compile(r"\s{0,12}(?:[-*+•]|\d{1,4}[.)])\s+")
_NAME = r"[^\W\d_][\w /&'’()-]{0,40}"
_LABEL = re.compile(
    rf"(?:\*\*|__)({_NAME})(?:[:：.?] ?(?:\*\*|__)[:：]?|(?:\*\*|__) ?[:：—–])"
    rf"|[*_]({_NAME})(?::[*_]|[*_]:)|(?:\*\*)?({_NAME}?) ?(?::(?=\s|$)|：)"
)
_NEXT_LABEL = re.compile(
    r"(?:\s[·•|—–]\s{1,3}|(?<=[\w.;)])\s{1,3})(?=\*\*[A-Z][\w ]{1,20}(?::\*\*|\*\*:))"
    r"|(?:\s[·•|—–]|(?<=[.;]))\s(?=[*_]?(?:Why|Reason|Rationale|Status|Date|Owner)[*_]?:)"
)
_MONTH = r"[^\W\d_]{3,10}\.?"
_DATE = (
    r"(?:(?:19|20)\d\d[-/.]\d\d?[-/.]\d\d?(?:[T ]\d\d:\d\d(?::\d\d)?(?:Z| UTC)?)?"
    r"|(?:19|20)\d\d-[01]\d(?!-)|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d|\d{4}年\d\d?月\d\d?日"
    rf"|\d\d?(?:st|nd|rd|th|\.)? (?:de )?{_MONTH},? (?:de )?(?:19|20)\d\d"
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.? "
    r"(?:\d\d?(?:st|nd|rd|th)?,? )?(?:19|20)\d\d)(?!\d)"
)
DATE = re.compile(_DATE, re.I)
_FIRST_DATE = re.compile(rf"[\[(]?(?:date: |[a-z]{{3,6}}day,? )?({_DATE})[\])]?", re.I)
_LAST_DATE = re.compile(
    rf"(?:[\[(]| [-–—·|] |, |: )(?:decided |added )?({_DATE})(?:[,;] ([^()]{{1,60}})\)|[\])])?\.?$",
    re.I,
)
_DECISION_WORDS = "|".join(["decision", "決策", *vocabulary.words("columns", "what")])
ID = r"[A-Z]{1,8}(?:-[A-Z]{1,8})?[-_]?\d{1,8}(?:[-.]\d{1,4}){0,3}[a-z]?(?!\w)"
_FIRST_ID = re.compile(
    rf"\[?(?:(?i:decision) )?(?P<id>{ID}|(?:ADR|DEC|DR) #?\d{{1,6}}\b)"
    r"(?P<mark>\]|\s?[:：.)·|]|\s?[-–—] |$)?"
    rf"|\[?(?:(?i:{_DECISION_WORDS}) ?#?|#)(?P<named>\d{{1,6}})\b\]?\.?"
    r"|(?P<number>0\d{1,5}\b(?!\.\d)|\d{1,4}(?:\.\d{1,3})*(?=\\?[.:)](?!\d)| [-–—·] )"
    r"|\d{1,2}\.\d{1,2}(?= [A-Z]))\\?[.)]?"
)
_STATUS_MARK = re.compile(
    r"^[\[(]([^\[\]()]{3,60})[\])]|[\[(]([^\[\]()]{3,60})[\])]\.?$|^(\w{3,12}):"
    r"| [-–—] (\w{3,12}(?: by .{1,40})?)\.?$"
)
# A struck statement, and then a remark on it.
_STRUCK_LEAD = re.compile(r"[^~]{0,30}~~[^~ ]+ [^~]+~~\**(?:[.:,]| ?[(—–]| - | because )")
_EDGES = " -–—:：·|,"
_LONGEST_TITLE = 3_000
# What a label or a subheading holds. The first three make a reason.
_ROLES = {
    "decision": "decision|decision (made|taken|outcome)|(the|final|our) decision"
    r"|what|chosen?|choice"
    "|what (we|i) (chose|decided)|we chose",
    "why": r"why( (it matters|this.{0,20}|not))?|reasons?|reasoning|rationale"
    r"|justification|because",
    "context": "context( and .*)?|background|problem( statement)?|motivation",
    "options": "(considered |rejected )?(options|alternatives?)( considered| rejected)?|rejected",
    "status": "status|state",
    "date": "date|decided( on)?|decision date|date decided",
    "other": "consequences?|trade ?offs?|impact|implications|pros|cons|outcome|decision drivers"
    "|pros and cons.*|(positive|negative) consequences|more information|validation|confirmation",
}
_TRANSLATED = {
    vocabulary.folded(word): "other" if key == "consequences" else key
    for table, keys in (("labels", (*_ROLES, "consequences")), ("columns", ("why",)))
    for key in keys
    for word in vocabulary.words(table, key)
    if word.lower() not in ("décisions", "entscheidungen")  # a log's own title
}
_FURNITURE = re.compile(
    r"(table of )?contents|toc|(decision )?index|((new )?(entry|decision|record|adr"
    r"|log) ){0,2}(template|format)( for .*)?"
    r"|legend|purpose"
    r"|how to .*|how this .*|about( this.*)?|overview|introduction|summary|references|links|notes?"
    r"|see also|conventions|usage|change ?log|glossary|next steps|action items|attendees|agenda"
    r"|status (values|legend|key)|(related|other) (documents|docs)|(short |decision )?title"
)
_PLACEHOLDER = re.compile(r"YYYY|\b[A-Z]{1,4}-(?:X{2,}|N{2,}|#+)|^[<{\[][^<>{}\[\]]*[>}\]]$")


@dataclass
class Title:
    text: str
    id: str = ""  # with letters, as in "D-3"
    number: str = ""  # a bare count, which the next edit may change
    date: str = ""
    status: str = ""


def words_of(text: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", text[:200].casefold()))


@lru_cache(maxsize=1024)
def role_of(name: str) -> str:
    """The part of a decision that a label or heading names, if any."""
    words = words_of(re.sub(r"\(.{0,60}\)", "", name[:200]))
    english = (role for role, names in _ROLES.items() if re.fullmatch(names, words))
    return next(english, "") or _TRANSLATED.get(vocabulary.folded(words), "")


def is_furniture(heading: str) -> bool:
    """Whether a section is about the log, or is a blank to copy."""
    return bool(_FURNITURE.fullmatch(words_of(heading)) or _PLACEHOLDER.search(heading[:200]))


def labelled(line: str) -> tuple[str, str] | None:
    """Without emphasis, only a short name counts: sentences have colons too."""
    line = line.lstrip("> \t")
    line = line[item.end() :] if (item := ITEM.match(line)) else line
    if not (found := _LABEL.match(line)):
        return None
    name = (found[1] or found[2] or found[3]).strip()
    name = "Decision" if re.fullmatch(r"\w+ choice", name) else name
    is_name = role_of(name) or (len(name.split()) < 4 and ".**" not in found[0])
    if not is_name or re.search(r"\d", name):
        return None
    value = line[found.end() :].strip()
    return name, value.replace("**", "", 1) if found[3] and line.startswith("**") else value


def one_label_a_line(lines: list[str]) -> list[str]:
    """Cuts `**Date:** today · **Status:** accepted` in two."""
    return [piece for line in lines for piece in _NEXT_LABEL.split(line)]


def title_of(written: str) -> Title:
    written = re.sub(r"</?(?:del|s|strike)>", "~~", written[:_LONGEST_TITLE])
    written = re.sub(rf"(?<![^\s*]){SHORTCODE}", "❌", written)  # or its colon is cut off
    title = Title(plain(written.replace("~~", "")).replace("\\.", "."))
    title.text = re.sub(r" ?\{#[\w-]+\}$|<a [^<>]*>|</a>", "", title.text)
    is_turned_down = _take_cross(title)
    title.text = re.sub(r"^[\u2190-\u2bff\U0001f000-\U0001faff\ufe0f ]+", "", title.text)
    for _ in range(2):  # they come in any order
        _take_date(title)
        _take_id(title)
        _take_status(title)
        is_turned_down |= _take_cross(title)
    if is_turned_down and not title.status:
        title.status = "Rejected"
    if not title.status and re.search(r"~~[^~]+~~", written[:300]):
        struck = "".join(re.findall(r"~~([^~]+)~~", written))
        after = written.rpartition("~~")[2].strip(_EDGES + "*()")
        if standing_of(after):
            title.text, title.status = title_of(written.rpartition("~~")[0]).text, after
        elif len(struck) * 2 > len(title.text) or _STRUCK_LEAD.match(written):
            title.status = "Retired"
    title.text = re.sub(r"(?i)^(?:decision|decided): ", "", title.text)
    return title


def _take_cross(title: Title) -> bool:
    if found := is_crossed_out(title.text):
        title.text = uncrossed(title.text).strip(_EDGES)
    return found


def _take_date(title: Title) -> None:
    if not title.date and (found := _FIRST_DATE.match(title.text) or _LAST_DATE.search(title.text)):
        title.date = found[1]
        remark = f" ({found[2]})" if found.lastindex == 2 else ""
        _cut_out(title, found)
        title.text += remark


def _take_id(title: Title) -> None:
    found = _FIRST_ID.match(title.text)
    if not found or title.id or title.number:
        return
    # "S3 holds the backups" and "UTF-8 everywhere" open with a word, and no id.
    is_usual = re.match(r"(?:AD?R?|DE?C?|DR|DL)[-_ ]?\d|.*-0", found["id"] or "")
    if found["id"] and found["mark"] is None and not is_usual:
        return
    title.id, title.number = found["id"] or "", found["named"] or found["number"] or ""
    _cut_out(title, found)


def _take_status(title: Title) -> None:
    for found in _STATUS_MARK.finditer(title.text):
        said = re.sub(r"(?i)^status: ", "", next(filter(None, found.groups())))
        # "(open source)" and "(final price)" only start like a status.
        is_whole = len(said.split()) == 1 or re.match(r"(?i)\w+ (by|in|on|\d.*)\b|\w+[,;]", said)
        if not title.status and is_whole and standing_of(said):
            title.status = said
            _cut_out(title, found)
            return


def _cut_out(title: Title, found: re.Match[str]) -> None:
    title.text = (title.text[: found.start()] + title.text[found.end() :]).strip(_EDGES)
