import pytest

from tests.benchmarks.offline import MemoryLedger


def matches(earlier, proposal, settings=None, **fields):
    ledger = MemoryLedger(**(settings or {}))
    ledger.add(earlier, **fields)
    ledger.add("Lock the stockroom at closing time")
    return ledger.check(proposal).matches


def warned(*args, **fields):
    return [match.kind for match in matches(*args, **fields) if match.warns]


@pytest.mark.parametrize(
    ("kind", "earlier", "proposal"),
    [
        ("contradiction", "Never sell mailing lists", "Sell mailing lists to partners"),
        ("contradiction", "Tours accept walk-in visitors", "Tours do not accept walk-in visitors"),
        ("contradiction", "Newsletters are opt-in", "Newsletters are opt-out"),
        ("contradiction", "Helmets are required on the ramp", "Helmets are optional on the ramp"),
        ("contradiction", "Riders must wear helmets", "Helmets are optional for riders"),
        ("contradiction", "The kiosk works offline", "The kiosk works online"),
        ("contradiction", "Only librarians can waive fines", "Everyone can waive fines"),
        ("contradiction", "Every loan needs a deposit", "Hand out loans without a deposit"),
        ("contradiction", "Museum tours are guided", "Museum tours are unguided"),
        ("contradiction", "Block visitors from the archive", "Let visitors into the archive"),
        ("contradiction", "Drones are banned from the garden", "Fly drones in the garden"),
        ("number", "Loans last three weeks", "Loans last 10 days"),
        ("number", "A tour needs at least 8 visitors", "A tour needs at least 12 visitors"),
        ("number", "Scans are limited to 25 MB", "Scans are limited to 1 GB"),
        ("number", "A locker costs $50k a year", "A locker costs $50 a year"),
        ("number", "Students get a 10% discount", "Students get a 15 percent discount"),
        ("number", "A tour takes at most 30 visitors", "A tour takes 45 visitors"),
        ("number", "Tours take 10 to 20 visitors", "Tours take twenty-five visitors"),
        ("number", "The catalogue runs on Python 3.11", "The catalogue runs on Python 3.12"),
        ("number", "Water the ferns daily", "Water the ferns twice a week"),
        ("number", "会员退款期限为七天", "会员退款期限为三十天"),
        ("timeline", "The gala is on 3 May", "The gala is on 2027-06-12"),
        ("timeline", "The annex opens in Q1", "The annex opens in August"),
        ("timeline", "Story hour is on Tuesdays", "Story hour is on Fridays"),
        ("timeline", "Paint the hall before the audit", "Paint the hall after the audit"),
        ("reversal", "Run a bookmobile", "Retire the bookmobile"),
        ("reversal", "Host the catalogue on Heroku", "Move the catalogue off Heroku"),
        ("reversal", "Run a bookmobile", "The bookmobile is costly, so let's shut it down"),
        ("reversal", "Print a programme guide", "We are retiring the programme guide"),
        ("reversal", "Use paper tickets, not wristbands", "Use wristbands"),
        ("rival", "Hold the offsite in Lisbon", "Hold the offsite in Barcelona"),
        ("rival", "Use React for the core UI", "Rewrite the dashboard in Svelte"),
        (
            "terminology",
            "Overdue means unreturned at closing",
            "Overdue is defined as twice reminded",
        ),
        ("overlap", "倉庫の鍵は店長が管理する", "倉庫の鍵は店長が管理しない"),
    ],
)
def test_warns(kind, earlier, proposal):
    assert warned(earlier, proposal) == [kind]


@pytest.mark.parametrize(
    ("earlier", "proposal"),
    [
        ("Never sell mailing lists", "Never deploy on holidays"),
        ("Never sell mailing lists", "Do not sell mailing lists to partners"),
        ("Holds expire after 24 hours", "Holds expire after 1 day"),
        ("A tour takes at most 30 visitors", "A tour takes 20 visitors"),
        ("The annex opens in Q3", "The annex opens in August"),
        ("The gala is in June", "We may move chairs for the gala"),
        ("The free plan has 3 boards", "The paid plan has 30 boards"),
        ("Audit logs are kept 1 year", "Debug logs are kept 7 days"),
        ("Loans last three weeks", "Send a reminder 2 days before loans end"),
        ("Hold the offsite in Lisbon", "Hold the offsite in May"),
        ("Run a bookmobile", "Remove the radio from the bookmobile"),
        ("Loans last three weeks", "Loans may last 10 days, details to be decided later"),
        ("Use React for the core UI", "Do not use Vue for the core UI"),
        ("We are retiring the bookmobile", "Retire the bookmobile in stages"),
        ("Tills need a card reader", "Replace tills every five years"),
        ("Export the catalogue as PDF", "Also export the catalogue as EPUB"),
        ("A tour needs at least 8 visitors", "A cellar tour needs at least 12 visitors"),
        ("Shelves must be 70% full or higher", "Shelves are 85% full"),
        ("Labels have a 2 mm border", "Labels have 5 mm of margin"),
        ("Only librarians can renew loans", "Volunteers cannot renew loans"),
        ("Rare books cannot be scanned", "Scan the leaflets"),
        ("Weekend shifts last six hours", "Weekend shifts are planned by the curator"),
    ],
)
def test_stays_quiet(earlier, proposal):
    assert warned(earlier, proposal) == []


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
