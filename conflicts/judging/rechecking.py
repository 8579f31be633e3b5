"""Whether a correction removes a conflict's clash, or brings it back. Call under the lock."""

from collections.abc import Sequence

from conflicts.engine.pipeline import settled_by_pair
from conflicts.engine.types import Match
from conflicts.judging.recording import raises_again
from conflicts.models import Conflict
from conflicts.setups import setup_of
from conflicts.texts import corpus_of, text_of
from decisions.ledger.lookup import at
from decisions.ledger.payloads import Fields
from decisions.models import Record

Checked = tuple[Fields, Sequence[Match]]  # an entry's fields, and the warnings on them


def pairs_with(record: Record) -> list[Conflict]:
    return [each for each in record.project.conflicts.involving(record.seq) if each.pair]


def recheck(record: Record, conflicts: Sequence[Conflict], before: Checked, after: Checked) -> None:
    """The status follows when the correction is appended, or from `derive_standing`.

    The check's silence counts only where it saw the clash before. So a mended typo never closes
    a conflict that a person reported, or that another method found.
    """
    for conflict in conflicts:
        is_gone = not _clashes(conflict, record, *after) and (
            conflict.is_corrected_away or _clashes(conflict, record, *before)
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
    return bool(settled_by_pair(newer, earlier, corpus_of(project, setup), setup))
