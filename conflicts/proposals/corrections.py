"""Records a correction, with the conflicts that it raises, closes or reopens."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from conflicts.checking import as_json, check_fields, checked_ahead, later_notices
from conflicts.engine.pipeline import warns_at_any_rank
from conflicts.engine.types import Match
from conflicts.engine_inputs import corpus_of, setup_of, text_of
from conflicts.judging.recording import Actor, conflict_between, raises_again, record_check
from conflicts.methods import LANGUAGE_MODEL
from conflicts.models import Conflict
from decisions.errors import Stale
from decisions.ledger import payloads
from decisions.ledger.append import append
from decisions.ledger.corrections import Correction, correction_line, differences
from decisions.ledger.fields import CORRECTABLE
from decisions.ledger.idempotency import once
from decisions.ledger.lock import locked, requires_lock
from decisions.ledger.lookup import at
from decisions.ledger.payloads import Fields, texts
from decisions.models import Record
from decisions.projects import domain_spelling
from decisions.search.tokens import words

Checked = tuple[Fields, Sequence[Match]]  # an entry's fields, and the warnings on them


class ConcurrentEdit(Stale):
    """Someone else has changed fields that this correction changes too."""

    def __init__(self, current: Record, names: list[str]) -> None:
        super().__init__(f"Someone changed {current.id} while your form was open.")
        self.current, self.names = current, names


def pairs_with(record: Record) -> list[Conflict]:
    """The conflicts between this entry and another entry."""
    return [each for each in record.project.conflicts.involving(record.seq) if each.pair]


@requires_lock
def recheck(record: Record, conflicts: Sequence[Conflict], before: Checked, after: Checked) -> None:
    """Mark the conflicts whose clash a correction removes, and unmark those that it brings back.

    Their status is updated when the correction is appended, or by `update_status`. A missing
    warning counts only if the check saw the clash before. So fixing a typo never closes a conflict
    that another method found. One that a person reported is for a person to close.
    """
    for conflict in conflicts:
        is_gone = (
            conflict.origin != Conflict.Origin.PERSON
            and not _clashes(conflict, record, *after)
            and (conflict.is_corrected_away or _clashes(conflict, record, *before))
        )
        if is_gone != conflict.is_corrected_away:
            conflict.is_corrected_away = is_gone
            conflict.save(update_fields=["is_corrected_away"])


def _clashes(conflict: Conflict, record: Record, fields: Fields, warnings: Sequence[Match]) -> bool:
    if any(m.earlier.seq in conflict.pair and raises_again(m, conflict) for m in warnings):
        return True
    if conflict.kind == "overlap":
        return False
    # The check reads one way round, and never against a proposal or what has left force.
    project, setup = record.project, setup_of(record.project)
    earlier, newer = (
        text_of(project, fields if seq == record.seq else at(project, seq).fields, seq)
        for seq in conflict.pair
    )
    return warns_at_any_rank(newer, earlier, corpus_of(project, setup), setup)


def fields_to_check(record: Record, changes: Fields) -> Fields:
    """The corrected entry's fields. Entries that amend it are exempt from the check, as before."""
    fields = payloads.with_changes(record.fields, changes)
    amending = record.project.links.filter(target=record.key, kind="amends")
    amends = [*texts(fields.get("amends")), *amending.values_list("source", flat=True)]
    return fields | {"amends": amends}


def correct(
    record: Record,
    correction: Correction,
    actor: Actor,
    *,
    source: str,
    key: str = "",
    shown: Fields | None = None,
) -> dict[str, Any]:
    """Check and record a correction. A conflict never stops it. `key` is an idempotency key.

    `shown` is the entry as its author saw it. Raises `ConcurrentEdit` if the correction would
    overwrite a field that has changed since.
    """
    project, early = record.project, fields_to_check(record, correction.changes())
    drafts = [early] if early["what"] else []
    former = [fields_to_check(record, {})] if pairs_with(record) else []
    former = [each for each in former if _wording(each) != _wording(early)]
    request = ["correction", record.seq, correction.changes(), correction.reason]
    write = partial(_write, record, correction, actor, source, shown)
    with (
        checked_ahead(project, drafts + former, user=actor.user, key=key, besides=record.seq),
        locked(project),
    ):
        return once(project, user=actor.user, key=key, request=request, write=write)


def _require_no_concurrent_edit(current: Record, correction: Correction, shown: Fields) -> None:
    values = payloads.as_correctable(current.fields)
    theirs = differences(shown, {name: values.get(name) for name in CORRECTABLE})
    mine = differences(current.fields, correction.changes())
    if both := [name for name in CORRECTABLE if name in mine and name in theirs]:
        raise ConcurrentEdit(current, both)


def _wording(fields: Fields) -> tuple[str, str]:
    return fields["what"], fields["why"]


def is_new_clash(record: Record, match: Match) -> bool:
    """Whether a warning on a settled pair needs a new conflict.

    A verdict survives a fixed typo, but does not cover words that nobody has judged.
    """
    known = conflict_between(record.project, record.seq, match.earlier.seq)
    if known is None or not known.is_settled or known.closed_because == known.Closed.CORRECTED:
        return False
    quotes = known.evidence.exclude(seq=match.earlier.seq).values_list("quote", flat=True)
    clashing = " ".join(record.fields["what"][start:end] for start, end in match.proposal_spans)
    is_other_kind = known.origin == known.Origin.CHECK and known.kind != match.kind
    return is_other_kind or not set(words(clashing)) <= set(words(" ".join(quotes)))


def _write(
    record: Record, correction: Correction, actor: Actor, source: str, shown: Fields | None
) -> dict[str, Any]:
    record = at(record.project, record.seq)  # as it is now that the lock is held
    if shown is not None:
        _require_no_concurrent_edit(record, correction, shown)
    if correction.domain and correction.domain != record.fields.get("domain"):
        spelling = domain_spelling(record.project, correction.domain, besides=record.seq)
        correction = correction.model_copy(update={"domain": spelling})
    project, line = record.project, correction_line(record, correction, source=source)
    fields = fields_to_check(record, line["changes"])
    outcome = check_fields(project, fields, besides=record.seq)
    former = fields_to_check(record, {})
    if pairs := pairs_with(record):
        before = check_fields(project, former, besides=record.seq)
        if (before.method == LANGUAGE_MODEL) == (outcome.method == LANGUAGE_MODEL):
            recheck(record, pairs, (former, before.warnings), (fields, outcome.warnings))
    [entry] = append(project, [line], user=actor.user)
    corrected = at(project, record.seq)
    retitled = "what" in line["changes"]
    force_new = [match for match in outcome.warnings if retitled and is_new_clash(corrected, match)]
    conflicts = record_check(
        corrected, outcome, actor, position=entry.seq - 1, retitled=retitled, force_new=force_new
    )
    if pairs and outcome.needs_model and _wording(former) != _wording(fields):
        # After several corrections, the first wording is the one that the model has read.
        waiting = project.pending_checks.filter(seq=record.seq, former_wording__isnull=True)
        waiting.update(former_wording={"what": former["what"], "why": former["why"]})
    notices = later_notices(outcome)
    return {
        "ok": True,
        "id": corrected.id,
        "seq": corrected.seq,
        "entry": corrected.fields,
        "correction": entry.fields,
        "check": as_json(fields["what"], outcome),
        "conflicts": [conflict.name for conflict in conflicts.values()],
    } | ({"notices": notices} if notices else {})
