"""What the proposal page shows of a check."""

from typing import Any, NamedTuple

from conflicts.checking import check_fields
from conflicts.engine.types import Match, Text
from conflicts.setups import setup_of
from decisions.ledger.payloads import Fields
from decisions.models import Project, Record
from decisions.reading.lookup import at_positions
from decisions.text.tokens import tokenise

_MOST_WORDS = 80
_MOST_RELATED = 5


class Word(NamedTuple):
    written: str
    stem: str
    standing: str  # "shared", "kept" or "dropped"


class Card(NamedTuple):
    match: Match
    record: Record
    proposal_words: list[Word]
    earlier_words: list[Word]


def check_panel(project: Project, fields: Fields) -> dict[str, Any]:
    outcome = check_fields(project, fields)
    shown = outcome.matches[: len(outcome.warnings) + _MOST_RELATED]
    records = at_positions(project, [match.earlier.seq for match in shown])
    proposal = Text(fields["what"], fields.get("why", ""), tuple(fields.get("tags", ())))
    cards = [
        Card(match, record, _words(project, proposal, match), _words(project, match.earlier, match))
        for match, record in zip(shown, records, strict=True)
    ]
    return {
        "proposal": proposal,
        "checked": outcome.checked,
        "warnings": [card for card in cards if card.match.warns],
        "related": [card for card in cards if not card.match.warns],
    }


def _words(project: Project, side: Text, match: Match) -> list[Word]:
    setup = setup_of(project)
    shared = {token.stem for token in tokenise(" ".join(match.matched_on), setup.language)}
    words = {
        token.word: Word(
            token.word,
            token.stem,
            "dropped"
            if token.word in setup.stopwords
            else ("shared" if token.stem in shared else "kept"),
        )
        for token in tokenise("\n".join([side.what, side.why, *side.tags]), setup.language)
    }
    return list(words.values())[:_MOST_WORDS]
