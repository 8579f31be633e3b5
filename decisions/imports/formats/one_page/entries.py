"""Splits a page into decisions by heading, by day or by list item.

`read_as_adrs` then rewrites each as a small ADR, so that the ADR reader extracts its fields.
"""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from django.utils.text import slugify

from decisions import limits
from decisions.imports.formats import vocabulary
from decisions.imports.formats.adr import outline
from decisions.imports.formats.adr.outline import plain
from decisions.imports.formats.adr.reader import read_adrs
from decisions.imports.formats.links import id_key
from decisions.imports.formats.one_page.sections import (
    DATE,
    ID,
    ITEM,
    Section,
    Title,
    parse_label,
    parse_title,
    role_of,
    split_labels,
    words_of,
)
from decisions.imports.formats.records import Choices, Doubt, Log, Remark

_OPTION = re.compile(r"(?i)\W*(?:option|alternative|approach) \w{1,2}\b")
_ONLY_A_LINK = re.compile(r"\[[^\[\]]*\]\([^()]*\)\W*")
_BOLD_LEAD = re.compile(r"((?:[^*]{0,30})\*\*[^*]{1,300}\*\*)(.*)", re.S)
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\b[A-Z][a-z])(?<=\w\w|.[)`\"])\. (?=[A-Z*_])|(?= · )"
)
_DASHED = re.compile(r"([^—]+) — ((?:[^\s—]+ ){3}[^—]+)")  # a statement, and then its reason
_LOG_HEADING = re.compile(r"(?i)(?:\w+ ){0,2}(?:decisions|decision log|log|entries|records)")
_STATEMENT_WORDS = 3

_VALUE_WORDS = 6  # a longer value is prose
_TOPIC_WORDS = 2  # a title this short names a topic, and is not a statement
_STATEMENT_CHARS = 300
_SECTIONS = {
    "decision": "Decision",
    "why": "Context",
    "context": "Background",
    "options": "Options",
}


@dataclass
class Entry:
    line: int
    title: Title
    lines: list[str]
    section: Section
    original_text: str = ""
    is_marked: bool = False  # whether an id, a date or a label shows that it is a decision
    # Values inherited from the headings above it or from an index table. Its own labels win.
    defaults: dict[str, str] = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)


def _entry(line: int, title: Title, lines: list[str], section: Section, written: str) -> Entry:
    labels = filter(None, map(parse_label, split_labels(lines)))
    is_marked = bool(title.id or title.date or any(role_of(name) for name, _ in labels))
    defaults = {"Date": section.date, "Status": section.group_status}
    return Entry(line, title, lines, section, written.strip(), is_marked, defaults)


def _of_section(section: Section) -> Entry:
    lines = section.all_lines()
    written = "\n".join([f"# {section.heading}", *lines])
    entry = _entry(section.start, section.title, lines, section, written)
    entry.is_marked = _is_marked(section)
    entry.defaults["Status"] = section.parent.group_status if section.parent else ""
    return entry


def _may_be_entry(section: Section) -> bool:
    if not section.level or section.role or section.is_aside or _OPTION.match(section.heading):
        return False
    if section.is_day or _LOG_HEADING.fullmatch(section.heading):
        return False
    # Text under "Options" or "Consequences" belongs to a decision.
    return not any(
        s.role in ("options", "other") and s.heading != "Rejected" for s in section.chain()
    )


def _is_marked(section: Section) -> bool:
    title = section.title
    is_counted = title.number and not section.heading.lstrip("*")[:1].isdigit()  # "Decision 3"
    return bool(title.id or title.date or is_counted or section.parts - {"other"})


def _marked_in(section: Section) -> list[Section]:
    """The outermost marked sections, except those that only group others."""
    inner = [found for child in section.children for found in _marked_in(child)]
    if not (_may_be_entry(section) and _is_marked(section)):
        return inner
    is_whole = "decision" in section.parts or (section.title.id and section.parts)
    if section.title.id and not any(s.title.id for s in inner):
        is_whole = True
    are_records = sum(bool(s.title.id or s.title.date) for s in inner) > 1
    return inner if inner and (not is_whole or (are_records and section.level == 1)) else [section]


def by_heading(root: Section) -> list[Entry]:
    marked = _marked_in(root)
    if len(marked) == 1 and marked[0].level == 1:  # the page itself
        marked = [found for child in marked[0].children for found in _marked_in(child)]
    taken = set(marked)
    ancestors = {above for section in marked for above in section.chain()}
    unmarked = [
        section
        for section in root.walk()
        if _may_be_entry(section) and section not in ancestors and taken.isdisjoint(section.chain())
    ]
    if marked:
        # Where the decisions are numbered or dated, a heading that is neither is something else.
        named = sum(bool(s.title.id or s.title.date or s.title.number) for s in marked)
        sibling_levels = {(section.parent, section.level) for section in marked}
        unmarked = [s for s in unmarked if (s.parent, s.level) in sibling_levels or s.title.number]
        levels = {section.level for section in marked}
        unmarked = [
            s for s in unmarked if s.level in levels and (s.title.number or named < len(marked))
        ]
    elif unmarked := [s for s in unmarked if s.level > 1 or len(root.children) > 1]:
        filled = Counter(
            s.level for s in unmarked if any(map(str.strip, s.lines)) or not s.children
        )
        level = min(filled, key=lambda level: (filled[level] < 2, level), default=0)
        unmarked = [section for section in unmarked if section.level == level]
    return [_of_section(section) for section in sorted(marked + unmarked, key=lambda s: s.start)]


def by_bullet(root: Section) -> list[Entry]:
    return [e for s in root.walk() if not s.is_aside for e in _untitled_entries(s) or _items(s)]


def by_day(root: Section) -> list[Entry]:
    entries = []
    for day in root.walk():
        if (
            not day.title.date
            or day.is_aside
            or (day.parent and day.parent.date and not day.is_day)
        ):
            continue
        if any(inner.is_day for inner in day.walk() if inner is not day):
            continue  # a month
        titled = [child for child in day.children if _may_be_entry(child)]
        lists = [s for s in day.children if _LOG_HEADING.fullmatch(s.heading)] or [day]
        if (
            found := [_of_section(child) for child in titled if lists == [day]]
            or _untitled_entries(day)
        ) or (
            "decision" not in day.parts and (found := [e for s in lists for e in _entries_under(s)])
        ):
            entries += found
        elif any(map(str.strip, day.all_lines())):
            entries.append(_of_section(day))
    return entries


def _entries_under(section: Section) -> list[Entry]:
    return [_of_section(child) for child in section.children if _may_be_entry(child)] or _items(
        section
    )


def _untitled_entries(section: Section) -> list[Entry]:
    """Decisions without titles: each starts where the first label is repeated."""
    roles = [role_of(found[0]) if (found := parse_label(line)) else "" for line in section.lines]
    if roles.count("decision") < 2:
        return []
    first = next(filter(None, roles))
    first = first if roles.count(first) == roles.count("decision") else "decision"
    starts = [at for at, role in enumerate(roles) if role == first]
    if section.items and section.lines[starts[0]].startswith(" "):
        return []  # they are the details of list items
    runs = [section.lines[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]
    return [
        _entry(section.start + 1 + at, Title(""), run, section, "\n".join(run))
        for at, run in zip(starts, runs, strict=True)
    ]


def _items(section: Section) -> list[Entry]:
    entries = []
    for line, written in section.items:
        first, *rest = written
        first = first[item.end() :] if (item := ITEM.match(first)) else first
        label = parse_label(first)
        is_part = label and role_of(label[0]) not in ("", "decision") and label[0] != "Rejected"
        if not (is_part or _ONLY_A_LINK.fullmatch(first) or not first.strip()):
            title, lines = _title_and_rest(first, [line.strip() for line in rest])
            entries.append(_entry(line, title, lines, section, "\n".join(written)))
    return entries


def _title_and_rest(first: str, rest: list[str]) -> tuple[Title, list[str]]:
    """An item's title is its bold opening, the text before a dash, or its first sentence."""
    wrapped = next(
        (n for n, line in enumerate(rest) if not line or ITEM.match(line) or parse_label(line)),
        len(rest),
    )
    box = re.match(r"\[([ xX])\] ", first)
    text = " ".join([first[box.end() if box else 0 :], *rest[:wrapped]])
    text, *labels = split_labels([text])
    whole, more = parse_title(text), ""
    bold = _BOLD_LEAD.fullmatch(text)
    if bold and len(parse_title(bold[1]).text.split()) >= _STATEMENT_WORDS and _ends_at(bold):
        lead = parse_title(bold[1]).text
        if whole.text.startswith(lead):
            whole, more = replace(whole, text=lead), whole.text[len(lead) :].lstrip(" .:—–-")
    elif (dash := _DASHED.fullmatch(whole.text)) and _is_statement(dash[1]):
        whole, more = replace(whole, text=dash[1]), dash[2]
    elif end := _SENTENCE_END.search(whole.text):
        whole, more = (
            replace(whole, text=whole.text[: end.end()].strip()),
            whole.text[end.end() :].lstrip(" ·"),
        )
    if more and re.match(r"(?i)(?:super[sc]eded|replaced) by ", more):
        whole.status = whole.status or plain(more)
    if box and box[1] == " ":
        whole.status = whole.status or "Proposed"
    return whole, [more, *labels, *rest[wrapped:]]


def _is_statement(lead: str) -> bool:
    is_closed = lead.count("(") == lead.count(")") and lead.count("`") % 2 == 0
    return is_closed and len(lead.split()) >= _STATEMENT_WORDS and not _SENTENCE_END.search(lead)


def _ends_at(bold: re.Match[str]) -> bool:
    return bold[1].endswith((".**", ":**")) or bool(
        re.match(r"\s*(?:[.:—–-]|[A-Z]|because )", bold[2])
    )


_PEOPLE = {
    "owner",
    "who",
    "deciders",
    "author",
    "tags",
    *map(str.lower, vocabulary.words("labels", "deciders")),
}
_LINKED_ID = re.compile(rf"\[({ID})[^\[\]]{{0,200}}\]\([^()]{{0,300}}\)|(?<![\w/#-])({ID})")
_LINK_LABEL = re.compile(r"(?i)super[sc]ede|replace|amend|depends|rests|builds")


def read_as_adrs(name: str, entries: list[Entry], choices: Choices) -> Log:
    paths = _paths(entries)
    id_counts = Counter(entry.title.id for entry in entries)
    path_of = {id_key(e.title.id): path for path, e in paths.items() if id_counts[e.title.id] == 1}
    pages = {path: _as_adr(entry, path_of).encode() for path, entry in paths.items()}
    log = read_adrs(pages, replace(choices, encoding="utf-8"))
    places = {path: f"line {entry.line + 1}" for path, entry in paths.items()}
    log.skipped = [Remark(places.get(r.where, name), r.text) for r in log.skipped]
    log.warnings = [Remark(places.get(r.where, name), r.text) for r in log.warnings]
    log.records.sort(key=lambda record: paths[record.ref].line)
    for record in log.records:
        entry = paths[record.ref]
        record.where = places[record.ref]
        record.doubts += entry.doubts
        record.fields |= {"body": entry.original_text, "source_ref": name}
        record.fields["why"] = re.sub(r"\A(.*)\n\n\1\Z", r"\1", record.fields["why"])
        if record.fields["why"] == record.fields["what"]:
            record.fields["why"] = ""
        if id_counts[entry.title.id] == 1:
            record.id = entry.title.id
        elif entry.title.id:
            cause = f"Several decisions are numbered {entry.title.id}, so each gets a fresh id."
            log.warnings.append(Remark(record.where, cause))
    return log


def _paths(entries: list[Entry]) -> dict[str, Entry]:
    """Makes up a file name for each. Its number lets "Superseded by 3" find the record."""
    paths: dict[str, Entry] = {}
    for entry in entries:
        digits = re.fullmatch(r"\D*(\d{1,4})", entry.title.id or entry.title.number)
        stem = f"{int(digits[1]):04}-entry" if digits else "entry"
        words = slugify(entry.title.id or entry.title.text)[:60]
        paths[f"{stem}-{words}-line{entry.line + 1}.md"] = entry
    return paths


def _as_adr(entry: Entry, path_of: dict[str, str]) -> str:
    def linked(found: re.Match[str]) -> str:
        id = found[1] or found[2]
        path = path_of.get(id_key(id))
        return f"[{id}]({path})" if path and id != entry.title.id else found[0]

    labels, sections = _labels_and_sections(entry.lines)
    if status := outline.unlabelled_status(sections[""]):
        labels.setdefault("Status", status)
    else:
        _label_the_decision(entry.title, sections)
    for name in [name for name in sections if role_of(name) == "date"]:
        labels.setdefault("Date", " ".join(sections.pop(name)).strip("- "))
    stated = {role_of(name) for name in (*labels, *sections)}
    own = {"Date": entry.title.date, "Status": entry.title.status}
    for name in own:
        if name.lower() not in stated and (value := own[name] or entry.defaults.get(name)):
            labels[name] = value
    title = _statement(entry, sections)
    if not entry.title.text and "Decision" not in sections:
        said = (v for n, v in labels.items() if not role_of(n) and n.lower() not in _PEOPLE)
        if not "".join(sections[""]).strip():
            title = next((v for v in said if len(v.split()) >= _STATEMENT_WORDS), title)
        message = "It has no title or Decision label, so its first words are used."
        entry.doubts.append(Doubt("title", message, entry.original_text[:_STATEMENT_CHARS]))
    decided = "".join(sections.get("Decision", ["unlabelled"])).strip("-* ")
    if decided.lower() in ("", "tbd") and "status" not in stated:
        labels.setdefault("Status", "Proposed")
        message = "Its decision is left empty, so it is read as a proposal."
        entry.doubts.append(Doubt("status", message, entry.original_text[:_STATEMENT_CHARS]))
    elif outline.plain(decided) == title and "Context" in sections:
        del sections["Decision"]  # or the rationale would repeat the title
    if "Context" not in sections and "Background" not in sections and "Decision" in sections:
        sections["Context"] = sections.pop("")
    blocks = [f"{name}: {value}" for name, value in labels.items()]
    for name, lines in sections.items():
        blocks += [f"## {name or 'Text'}", "\n".join(lines)]
    return f"# {title}\n\n" + _LINKED_ID.sub(linked, "\n\n".join(blocks).replace("\\-", "-")) + "\n"


def _label_the_decision(title: Title, sections: dict[str, list[str]]) -> None:
    """Where only the rationale has a label, the sentence above it is what was decided."""
    opening = plain(" ".join(sections[""]).strip().split("  ")[0][:_STATEMENT_CHARS])
    is_sentence = opening[:1].isupper() and len(opening.split()) >= _STATEMENT_WORDS
    if title.text and is_sentence and "Context" in sections and "Decision" not in sections:
        sections["Decision"], sections[""] = sections[""], []


def _labels_and_sections(lines: list[str]) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Separates short `Name: value` labels from prose, which goes under ADR headings."""
    labels: dict[str, str] = {}
    sections: dict[str, list[str]] = {"": []}
    current, is_fenced = sections[""], False
    for line in split_labels([_row_as_label(line) for line in lines]):
        is_fenced ^= line.lstrip().startswith(("```", "~~~"))
        heading = re.fullmatch(r"#{1,6} (.*)|\*\*([^*:]{1,40})\*\*\s*", line)
        name, value = parse_label(line.lstrip("# ")) or ("", "")
        if heading and not value and (heading[1] or role_of(heading[2])):
            name = heading[1] or heading[2]
        role = role_of(name)
        is_short = 0 < len(value.split()) <= _VALUE_WORDS
        starts_part = role or heading or line.startswith(("**", "__"))
        if is_fenced or not name or (line.startswith("  ") and not role):
            current.append(line)
        elif value and role == "date":
            labels.setdefault("Date", day[0] if (day := DATE.search(value)) else value)
        elif (value and (role == "status" or _LINK_LABEL.match(name))) or (
            is_short and not role and (current is sections[""] or name.lower() in _PEOPLE)
        ):
            labels.setdefault(name, value)
        elif not starts_part:
            current.append(line)
        else:
            labels |= {name: value} if is_short and not role and name not in labels else {}
            current = sections.setdefault(_SECTIONS.get(role, name), [])
            # Without its label, an option that was turned down would read as the reason.
            keeps_label = value and role in ("", "options", "other")
            current.append(f"{name}: {value}" if keeps_label else value)
    return labels, sections


def _row_as_label(line: str) -> str:
    """A table of two columns holds labels and their values."""
    cells = [cell.strip() for cell in line.strip().split("|")]
    if len(cells) != 4 or cells[0] or cells[3] or not words_of(cells[1]):
        return line
    return f"**{cells[1].strip('*: ')}:** {cells[2]}"


def _statement(entry: Entry, sections: dict[str, list[str]]) -> str:
    """The title, or the decision's first sentence where the title only names a topic."""
    title = entry.title.text
    lines = sections.get("Decision") or ([] if title else sections[""])
    paragraph = "\n".join(lines).strip().split("\n\n")[0]
    text = outline.plain(
        paragraph[: limits.WHAT_CHARS].lstrip("-*+ " if paragraph[1:2] == " " else "")
    )
    sentence = re.split(r"(?<=[^\W\d]{2}[.!?]) (?=[A-Z])", text)[0]
    if not title:
        return sentence or entry.title.id or entry.title.date or entry.title.number
    is_answer = 0 < len(sentence.split()) <= _TOPIC_WORDS and not sentence.endswith(".")
    is_topic = len(title.split()) <= _TOPIC_WORDS or title.endswith("?") or is_answer
    is_topic = is_topic and not re.match(
        r"(?i)(?:use|no|keep|drop|adopt) |.*[\u3400-\u9fff]", title
    )
    if not is_topic or not 0 < len(sentence) <= _STATEMENT_CHARS or sentence.endswith(":"):
        return title
    if set(words_of(title).split()) <= set(words_of(sentence).split()):
        return sentence
    return f"{title}{'' if title.endswith('?') else ':'} {sentence}"
