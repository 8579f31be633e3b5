"""How a sweep reads a document, and what the rules then find. No database."""

import pytest

from conflicts.engine.rules import RULES
from conflicts.engine.setup import Setup
from conflicts.engine.training.memory_ledger import DEFAULTS
from conflicts.engine.types import Text
from conflicts.sweeps.comparison import Comparison
from conflicts.sweeps.findings import clashes_among
from conflicts.sweeps.passages import Passage, Source, passages_of
from conflicts.sweeps.training.vaults import FILES, compare, figures, read_vault


def passages(text, name="a.md"):
    return list(passages_of(Source(name, is_target=True), text))


def clashes(read, **settings):
    comparison = Comparison(read, Setup(DEFAULTS | settings))
    comparison.by_words(lambda done: None)
    return list(clashes_among(comparison.findings()))


def between(one, other):
    return clashes(passages(one) + passages(other, "b.md"))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("## Non-goals\n- Video calls", ["We will not offer video calls"]),
        ("## Out of scope\n- No SMS alerts", ["No SMS alerts"]),
        ("We won't:\n- Sell data", ["We will not sell data"]),
        ("## Goals and non-goals\n- Fast search", ["Fast search"]),
        ("**Non-goals**\n\n- Chat\n\n**Goals**\n\n- Mail", ["We will not offer chat", "Mail"]),
        ("| Plan | Seats |\n|-|-|\n| Free | 3 |", ["Seats for Free plan: 3"]),
        ("| | Free |\n|-|-|\n| Export | ✗ |", ["Export for Free: no"]),
        ("| ID | Requirement |\n|-|-|\n| R1 | Keep logs |", ["Keep logs"]),
        ("## Can I export?\nNo. Ask support.", ["Can I export? No. Ask support."]),
        ("**Q: How many seats?**\nA: Five.", ["How many seats? Five."]),
        ("Links are signed. They expire.", ["Links are signed.", "Links are signed. They expire."]),
        ("## Share links\nLinks last a day.", ["Links last a day."]),
        ("## Links\nThe wiki.\n## Options considered\nUse fax.\n## Parked\n- Chat", []),
        ("Exports currently take an hour. Use fax. Rejected as slow. We considered a fee.", []),
    ],
)
def test_a_statement_is_read_with_what_it_needs(text, said):
    read = [each for each in passages(text) if each.stands_alone]
    assert [each.text for each in read] == said
    assert all(each.quote()[1] in text.split("\n")[each.quote()[0] - 1] for each in read)


@pytest.mark.parametrize(
    ("one", "other", "kind"),
    [
        ("## Non-goals\n- Guest checkout", "We offer guest checkout.", "contradiction"),
        ("## Can guests export memos?\nNo.", "Guests can export memos.", "contradiction"),
        ("Links are signed. They expire after 7 days.", "Links expire after 30 days.", "number"),
        (
            "## Problem and goals\nGuests can export memos.",
            "Guests cannot export memos.",
            "contradiction",
        ),
        ("## Non-goals\n- Guest checkout", "We do not offer guest checkout.", None),
        ("Today an export takes 30 seconds.", "An export takes 5 seconds.", None),
        ("## Alternatives\nKeep logs in MySQL.", "Keep logs in MongoDB.", None),
        ("Whether trials last 30 days is still open.", "Trials last 14 days.", None),
    ],
)
def test_what_two_documents_disagree_on(one, other, kind):
    assert [clash.kind for clash in between(one, other)] == ([kind] if kind else [])


def test_a_title_is_one_phrase_of_a_statement():
    [clash] = between("## Fees\nThe transaction fee is 2%.", "## Fees\nThe transaction fee is 3%.")
    assert clash.subject == "transaction fee"


def _side(said, name):
    """An example with more fields than its words is a decision's."""
    if isinstance(said, str):
        return passages(said, name)
    return [Passage(Source(name, True, seq=1, entry=said), 0, said.what, said.what)]


def _examples(which):
    """Requirements are the plan's business, and a sweep reports no duplicates."""
    return [
        pytest.param(rule, example, id=f"{rule.id}-{number}")
        for rule in RULES
        for number, example in enumerate(getattr(rule, which))
        if rule.kind != "duplicate" and not isinstance(example[1], Text)
        if isinstance(example[0], str) or example[0].type == "decision"
    ]


@pytest.mark.parametrize(("rule", "example"), _examples("warns"))
def test_the_sweep_finds_the_checks_own_examples(rule, example):
    found = clashes(_side(example[0], "a.md") + _side(example[1], "b.md"), **rule.example_settings)
    assert len(found) == 1


def test_the_wording_alone_finds_a_fifth_of_the_training_vaults_conflicts():
    vaults = [read_vault(path) for path in FILES]
    found = [[both.places for both in compare(vault, None).findings()] for vault in vaults]
    scored = figures(vaults, found)
    assert scored["precision"] >= 0.7
    assert scored["recall"] >= 0.2


def test_what_the_wording_alone_is_sure_of_is_right():
    vaults = [read_vault(path) for path in FILES]
    found = [[f.places for f in compare(vault, None).findings() if f.is_sure] for vault in vaults]
    scored = figures(vaults, found)
    assert scored["precision"] >= 0.95
    assert scored["recall"] >= 0.15
