"""What the team has answered before: close proposals, and warnings that someone dismissed."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache

from django.db.models import QuerySet
from django.utils.dateformat import format as format_date
from django.utils.text import Truncator

from conflicts.engine.candidates import Corpus, find_candidates
from conflicts.engine.lexicon import Lexicon, labelled
from conflicts.engine.parser.statements import read_statement
from conflicts.engine.setup import CHECK, Setup
from conflicts.engine.types import CloseProposal, Match, Outcome, Readers, Text
from conflicts.engine.values import equal, match_up
from conflicts.models import Conflict
from decisions.ledger.identity import author_entry
from decisions.ledger.lookup import briefs_at
from decisions.ledger.payloads import text
from decisions.models import Project, Record, Status
from decisions.queries import prepared
from decisions.search.index import LedgerView, Mask
from decisions.search.tokens import stem
from decisions.search.vectors import similarity, view_texts

MAX_PROPOSALS = 3
# A proposal is close from this similarity of its words, or of its vectors.
CLOSE_BY_WORDS, CLOSE_BY_MEANING = 0.55, 0.55
_QUOTED_CHARS = 300

_MAX_CONFLICTS_READ = 200
# Signs such as "$" and "-" count as words. Sentence punctuation does not.
_WORD = re.compile(r"\w+|[^\w\s.,;:!?()'\"‘’“”]")
_FILLER = re.compile(r"\b(?:an?|the|our|we|will|please|let['’]?s)\b")
_WORDS_PER_ADDITION = 5  # a near copy may add one word for each this many


def undecided_proposals(view: LedgerView) -> Mask:
    """Those that wait or were rejected."""

    def mask() -> Mask:
        statuses = view.having("status", Status.PROPOSED) | view.having("status", Status.REJECTED)
        return view.having("type", "proposal") & statuses

    return view.remember("undecided proposals", mask)


def closeness_by_meaning(draft: Text, readers: Readers, scope: Mask) -> dict[int, float]:
    asked = readers.models.vectors(view_texts(draft.what, draft.why))
    # The ranking's own score is relative to the others in scope, which may be very few.
    found = readers.vectors.closest(asked, scope, 2 * MAX_PROPOSALS)
    stored = {seq: views for seq in found if (views := readers.vectors.views(seq)) is not None}
    values = {seq: float(similarity(asked, views).mean[0]) for seq, views in stored.items()}
    return {seq: value for seq, value in values.items() if value >= CLOSE_BY_MEANING}


def close_proposals(
    project: Project,
    draft: Text,
    corpus: Corpus,
    setup: Setup,
    by_meaning: Mapping[int, float],
    exempt: Collection[str],
) -> list[CloseProposal]:
    """Closest first. `exempt` holds the ids that the draft accepts or replaces."""
    scope = undecided_proposals(corpus.view)
    found = {seq: value for seq, value in by_meaning.items() if scope[seq]}
    for candidate in find_candidates(draft, corpus, setup, scope, CHECK):
        seq, value = candidate.pair.earlier.seq, max(candidate.closeness, candidate.likeness.title)
        if value >= CLOSE_BY_WORDS:
            found[seq] = max(value, found.get(seq, 0))
    seqs = sorted(found, key=lambda seq: (round(found[seq], 3), seq), reverse=True)
    records = [each for each in briefs_at(project, seqs) if each.id not in exempt][:MAX_PROPOSALS]
    endings = briefs_at(project, [each.left_at for each in records if each.left_at])
    notes = {note.seq: note for note in endings}
    return [_described(each, notes.get(each.left_at), found[each.seq]) for each in records]


def _described(proposal: Record, rejection: Record | None, closeness: float) -> CloseProposal:
    said = rejection.fields if rejection else {}
    return CloseProposal(
        id=proposal.id,
        seq=proposal.seq,
        what=proposal.title,
        status="rejected" if proposal.status == Status.REJECTED else "proposed",
        reason=text(said.get("why")) or text(said.get("what")),
        proposed_by=proposal.owner or author_entry(proposal).recorded_by,
        day=(rejection or proposal).decided_on,
        closeness=closeness,
    )


def in_words(proposal: CloseProposal) -> str:
    """For plain text and JSON, which name accounts and never full names."""
    when = f" on {format_date(proposal.day, 'j M Y')}" if proposal.day else ""
    if proposal.status == "rejected":
        return f"Rejected{when}{_because(proposal.reason)}"
    who = f" by {proposal.proposed_by}" if proposal.proposed_by else ""
    return f"Already proposed{who}{when}. It waits for a decision."


def _because(reason: str) -> str:
    quoted = Truncator(" ".join(reason.split())).chars(_QUOTED_CHARS)
    return f", because: “{quoted}”" if quoted else "."


@prepared
def _any_dismissed(project: Project, seqs: Sequence[int]) -> QuerySet[Conflict, int]:
    dismissed = Conflict.objects.filter(project=project, status=Conflict.Status.DISMISSED)
    return dismissed.filter(earlier_seq__in=seqs).order_by().values_list("pk", flat=True)[:1]


def with_dismissals(project: Project, draft: Text, outcome: Outcome, setup: Setup) -> Outcome:
    """Turns a warning into a related match if the same pair of texts was dismissed before."""
    seqs = [match.earlier.seq for match in outcome.warnings]
    if not seqs or not _any_dismissed(project, seqs):
        return outcome
    earlier = project.conflicts.filter(earlier_seq__in=seqs)
    latest = earlier.exclude(newer_seq=None).order_by("-number").prefetch_related("evidence")
    conflicts, lexicon = list(latest[:_MAX_CONFLICTS_READ]), setup.vocabulary(draft.domain).lexicon
    matches = [_unless_dismissed(match, draft, conflicts, lexicon) for match in outcome.matches]
    return outcome.with_matches(sorted(matches, key=lambda match: not match.warns))


def _unless_dismissed(
    match: Match, draft: Text, conflicts: Iterable[Conflict], lexicon: Lexicon
) -> Match:
    """The latest conflict on the pair counts, so a person who reports it again is heard."""
    same = (each for each in conflicts if match.warns and _is_about(each, match, draft, lexicon))
    conflict = next(same, None)
    if conflict is None or conflict.status != Conflict.Status.DISMISSED:
        return match
    verdict = conflict.judgments.latest("pk")
    when = format_date(verdict.judged_at.astimezone(conflict.project.zone), "j M Y")
    reason = f"Dismissed as not a conflict on {when}{_because(verdict.rationale)}"
    return replace(match, level="related", severity=None, reason=reason, dismissed=conflict.number)


def _is_about(conflict: Conflict, match: Match, draft: Text, lexicon: Lexicon) -> bool:
    quotes = {row.position: row.quote for row in conflict.evidence.all()}
    if conflict.earlier_seq != match.earlier.seq or quotes.keys() != {"A", "B"}:
        return False
    pairs = [(quotes["A"], match.earlier.what), (quotes["B"], draft.what)]
    if match.whys_read[0]:  # the clash may be in the reason
        pairs.append((conflict.checked.get("proposal", {}).get("why", ""), draft.why))
    return all(is_near_copy(before, now, lexicon) for before, now in pairs)


def is_near_copy(before: str, now: str, lexicon: Lexicon) -> bool:
    """Whether they differ only in form, or by an added word that is no value or qualifier.

    A changed or dropped word always counts, since it may be why the two did not clash.
    """
    shorter, longer = (
        [stem(word, lexicon.language) for word in _WORD.findall(_FILLER.sub("", side.casefold()))]
        for side in (before, now)
    )
    if shorter == longer:
        return True
    if not 0 < len(longer) - len(shorter) <= len(shorter) // _WORDS_PER_ADDITION:
        return False
    added = _added_words(shorter, longer)
    if added is None or not all(word.isalpha() and word not in _qualifiers() for word in added):
        return False
    new, old = read_statement(now, lexicon), read_statement(before, lexicon)
    if len(new.values) != len(old.values) or new.stance != old.stance:
        return False
    return not new.values or match_up(new.values, old.values, equal)


def _added_words(shorter: Sequence[str], longer: Sequence[str]) -> list[str] | None:
    """None if `longer` also changes or moves a word."""
    edits = SequenceMatcher(None, shorter, longer, autojunk=False).get_opcodes()
    if any(tag in ("replace", "delete") for tag, *_ in edits):
        return None
    return [
        word for tag, _, _, start, end in edits if tag == "insert" for word in longer[start:end]
    ]


@cache
def _qualifiers() -> frozenset[str]:
    """Words such as "not", "only" and "unless"."""
    roles = (words for role, words in labelled("grammar") if role != "filler")
    return frozenset(stem(word) for words in roles for word in words)
