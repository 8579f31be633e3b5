"""Compares a text that need not be saved with the decisions in force. It files nothing."""

from typing import NamedTuple

from conflicts.engine.compare import severity_of
from conflicts.methods import with_fallback
from conflicts.sweeping.finding import Finder
from conflicts.sweeping.passages import Source, passages_of
from conflicts.sweeping.targets import ledger_passages
from conflicts.sweeping.verbatim import reason_shown
from decisions.documents.facts import facts_of
from decisions.models import Project
from decisions.progress import Progress, unwatched


class DocumentFinding(NamedTuple):
    line: int  # of the text, from 1
    quote: str  # word for word, and within that line
    seq: int  # of the decision that it contradicts
    kind: str
    reason: str
    severity: str
    phrase: str  # the words that matter, if the quote holds them


class DocumentFindings(list[DocumentFinding]):
    """In the order of the text."""

    method = "ranked"  # the one that really ran
    notice = ""  # what was not compared as the project asks, and why
    statements = decisions = 0  # how many were compared


def findings_in(
    project: Project, name: str, text: str, progress: Progress = unwatched
) -> DocumentFindings:
    """Call it outside any lock: it runs the models."""
    source = Source(name, True, domain=project.domain_of("", facts_of(name, text)["tags"]))
    entries = list(ledger_passages(project, are_targets=False))
    own = [each for each in passages_of(source, text) if each.stands_alone]

    def compare() -> Finder:
        finder = Finder(project, [*entries, *own] if entries else [], within_documents=False)
        finder.run(lambda percent, detail: progress(percent / 100))
        return finder

    finder = with_fallback(compare)
    found: dict[tuple[int, int], DocumentFinding] = {}
    for both in finder.comparison.findings():
        if not (finding := both.finding):
            continue
        sides = [
            (both.new_places, both.pair.new.text, finding.new_spans),
            (both.old_places, both.pair.old.text, finding.old_spans),
        ]
        for (places, said, spans), (others, _, _) in (sides, sides[::-1]):
            phrase = said[slice(*spans[0])] if spans else ""
            for place in (each for each in places if not each.source.seq):
                line, quote = place.quote(phrase)
                reason = reason_shown(finding.kind, finding.reason, [place, *others])
                about = finding.kind, reason, severity_of(finding)
                for seq in filter(None, (other.source.seq for other in others)):
                    marked = phrase if phrase in quote else ""
                    found.setdefault((line, seq), DocumentFinding(line, quote, seq, *about, marked))
    findings = DocumentFindings(sorted(found.values()))
    findings.method, findings.notice = finder.method, " ".join(finder.shortfalls())
    findings.statements, findings.decisions = len(own), len(entries)
    return findings
