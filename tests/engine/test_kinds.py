import pytest

from conflicts.engine.training.memory_ledger import MemoryLedger


def matches(earlier, proposal, settings=None, **fields):
    ledger = MemoryLedger(**(settings or {}))
    ledger.add(earlier, **fields)
    ledger.add("Lock the stockroom at closing time")
    return ledger.check(proposal).matches


def warned(*args, **fields):
    return [match.kind for match in matches(*args, **fields) if match.warns]


def test_a_near_copy_in_a_language_that_no_rule_reads_gets_the_question():
    assert warned("倉庫の鍵は店長が管理する", "倉庫の鍵は店長が管理しない") == ["overlap"]


@pytest.mark.parametrize(
    ("earlier", "proposal"),
    [
        ("Never sell mailing lists", "Never deploy on holidays"),
        ("The gala is in June", "We may move chairs for the gala"),
        ("Weekend shifts last six hours", "Weekend shifts are planned by the curator"),
    ],
)
def test_stays_quiet(earlier, proposal):
    assert warned(earlier, proposal) == []


def test_a_rejected_alternative_is_quoted_in_the_earlier_decisions_words():
    [match] = matches("Buy from the maker", "Buy from a vendor", alternatives=("Supplier",))[:1]
    assert match.reason == "This picks “Supplier”, which the earlier one turned down."


def test_picking_a_rejected_alternative_is_a_reversal():
    assert warned("Ship by rail", "Ship by barge", alternatives=("Barge",)) == ["reversal"]


def test_a_duplicate_leads_the_related_matches_and_is_no_warning():
    first = matches("Store all timestamps in UTC", "Timestamps are stored in UTC")[0]
    assert (first.kind, first.level) == ("duplicate", "related")


def test_a_warning_says_why_and_where():
    [match] = matches("Keep deleted workspaces for 30 days", "Keep deleted workspaces for 90 days")
    assert (match.reason, match.severity) == ("90 days here, 30 days there.", "high")
    assert match.proposal_spans == match.earlier_spans == [(28, 35)]
    assert match.matched_on[-2:] == ["deleted", "workspaces"]


def test_long_records_get_one_question_at_most():
    ledger = MemoryLedger()
    why = (
        "The courier contract covers parcel pickup from both depots, weekend collection, "
        "customs paperwork for parcels abroad, and insurance against loss in transit. It is "
        "renewed with the depots' leases and is audited by the logistics committee. "
    )
    for title in ("Courier contract", "Staff canteen", "Window cleaning"):
        ledger.add(title, why if title.startswith("Courier") else f"Notes on {title}. " * 12)
    [match] = ledger.check("Revised courier contract", why + "Terms have changed.").warnings
    assert (match.kind, match.reason) == ("overlap", "Does this replace “Courier contract”?")


def test_sensitivity_moves_the_line():
    pair = (
        "Museum lockers cost 2 euros",
        "Raise the locker deposit to 5 euros",
    )
    counts = [len(warned(*pair, {"sensitivity": level})) for level in ("low", "normal", "high")]
    assert counts == sorted(counts)
    assert (counts[0], counts[-1]) == (0, 1)


def test_a_stopword_is_no_shared_subject_but_not_always_negates():
    pair = ("Tours are guided", "Tours are not guided")
    assert warned(*pair, {"stopwords": ["not", "are"]}) == ["contradiction"]
    assert warned(*pair, {"stopwords": ["tours", "guided"]}) == []


def test_the_language_picks_the_stemmer():
    pair = ("Die Rechnungen bleiben 30 Tage gespeichert", "Rechnung bleibt 90 Tage gespeichert")
    [match] = matches(*pair, {"language": "de", "stopwords": ["die"]})
    assert (match.kind, "rechnung" in match.matched_on) == ("number", True)
