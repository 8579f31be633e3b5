import pytest

from conflicts.engine.training.memory_ledger import MemoryLedger


def first_match(earlier, proposal):
    ledger = MemoryLedger()
    ledger.add(earlier)
    match = ledger.check(proposal).matches[0]
    return match, [proposal[a:b] for a, b in match.proposal_spans]


def test_a_changed_qualifier_warns_and_shows_the_words():
    match, marked = first_match("All staff get the alert", "Some staff get the alert")
    assert (match.warns, marked) == (True, ["Some"])
    assert "“Some”" in match.reason and "“All”" in match.reason


def test_a_dropped_demand_is_marked_on_the_earlier_side():
    match, marked = first_match("Entry needs a code and a badge", "Entry needs a code")
    assert (match.warns, marked) == (True, [])
    assert "leaves out “badge”" in match.reason


def test_another_near_copy_is_neither_a_warning_nor_a_repeat():
    match, marked = first_match(
        "Wardens inspect the roof and gutters", "Wardens inspect the roof and gutters and cellar"
    )
    assert (match.warns, match.kind, match.near_copy) == (False, "overlap", True)
    assert marked == ["cellar"]


@pytest.mark.parametrize(
    "proposal", ["All staff get the alert.", "staff get an alert", "All staff must get the alert"]
)
def test_a_true_repeat_is_still_a_duplicate(proposal):
    assert first_match("All staff get the alert", proposal)[0].kind == "duplicate"


@pytest.mark.parametrize(
    ("earlier", "proposal"),
    [
        ("Code freeze Dec 20 - Feb 15", "Ship the portal on Jan 5"),
        ("Ship the portal on Jan 5", "Code freeze Dec 20 - Feb 15"),
    ],
)
def test_a_date_meets_its_freeze_with_no_word_in_common(earlier, proposal):
    match, _ = first_match(earlier, proposal)
    assert match.reason.startswith("Jan 5 falls within Dec 20 - Feb 15")
