import pytest

from conflicts.engine.training.memory_ledger import MemoryLedger
from decisions.ml.loaded import models_in
from decisions.text.languages import default_stopwords

TIMEOUT = "The API gives up after 30 seconds"
CLASHES = [
    ("free", "No free tier", "Introduce a free tier"),
    ("tier", "No free tier", "Introduce a free tier"),
    ("free", "No free tier", "Offer a free tier to students"),
    ("api", TIMEOUT, "The API gives up after 60 seconds"),
    ("api", TIMEOUT, "API requests give up after 60 seconds"),
    ("api", "The API is public", "The API is private"),
    ("scans", "Scans are limited to 25 MB", "Scans are limited to 1 GB"),
    ("newsletters", "Newsletters are opt-in", "Newsletters are opt-out"),
    ("digest", "Send a weekly digest", "Scrap the weekly digest"),
    ("deploy", "Never deploy on Fridays", "Deploy on Fridays"),
    ("fines", "Only librarians can waive fines", "Everyone can waive fines"),
    ("mysql", "Our database is MySQL", "Keep the gift shop's orders in MongoDB"),
    ("frontend", "Use React for the frontend", "Use Vue for the frontend"),
]


def ledger_with(earlier, stopped, models=None):
    ledger = MemoryLedger(models, stopwords=[*default_stopwords(), *stopped])
    for what in ("Staff wear name badges", earlier):
        ledger.add(what)
    return ledger


def warned(ledger, proposal):
    return [(match.earlier.what, match.kind) for match in ledger.check(proposal).warnings]


@pytest.fixture(params=["ranked", "meaning"])
def readers(request):
    if request.param == "ranked":
        return None
    return models_in(request.getfixturevalue("models"))


@pytest.mark.parametrize(("word", "earlier", "proposal"), CLASHES)
def test_a_stopword_hides_no_clash_about_the_same_thing(word, earlier, proposal, readers):
    before = warned(ledger_with(earlier, [], readers), proposal)
    [match] = ledger_with(earlier, [word], readers).check(proposal).warnings
    assert [(earlier, match.kind)] == before
    assert word not in match.matched_on


@pytest.mark.parametrize(
    "proposal",
    [
        "The API lags by 5 minutes",
        "Give partners 90 days to follow the API",
        "The API warms up for 90 seconds",
        "Offer the API free for 30 days",
    ],
)
def test_a_match_that_rests_on_a_stopword_is_quiet(proposal):
    assert warned(ledger_with(TIMEOUT, []), proposal)
    assert not warned(ledger_with(TIMEOUT, ["api"]), proposal)


def test_the_clash_is_found_among_many_that_share_its_other_word():
    ledger = ledger_with("There is no free tier", ["free"])
    for number in range(30):
        ledger.add(f"Tier t{number}")
    assert warned(ledger, "Introduce a free tier") == [("There is no free tier", "contradiction")]


@pytest.mark.parametrize(
    ("word", "earlier", "proposal"),
    [
        ("api", "The API is free", "Charge partners for API access"),
        ("api", "API keys never expire", "Rotate API tokens every quarter"),
        ("api", TIMEOUT, "The API timeout is 60 seconds"),
        ("free", "No free tier", "Let hobbyists use the product for free"),
    ],
)
def test_a_stopword_hides_no_clash_in_other_words(word, earlier, proposal, models):
    [match] = ledger_with(earlier, [word], models_in(models)).check(proposal).warnings
    assert (match.earlier.what, word in match.matched_on) == (earlier, False)
