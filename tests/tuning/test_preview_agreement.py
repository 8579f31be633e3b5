"""A preview promises what the live check will do once the settings are applied."""

import random

import pytest

from tests.tuning.test_tuning import judged

TOPICS = "paging filters sorting uploads tokens quotas cursors exports batches locales schemas"
CLASHES = [
    ("The API gives up after 30 seconds", "The API gives up after 90 seconds"),
    ("API invoices are kept for 2 years", "Keep API invoices for 5 years"),
    ("The API sandbox opens in March", "The partner API sandbox opens in June"),
    ("Never sell API logs", "Sell API logs to partners"),
]
WORDS = ["api", "invoices", "sandbox", "logs", "partner", "sell", "opens", "seconds"]


def crowd(api, type):
    for topic in TOPICS.split():
        api.capture(f"Document {topic} in the API", type=type)
        api.decide(f"Train wardens on {topic}")


@pytest.mark.parametrize("type", ["proposal", "decision"])
def test_a_frequent_word_does_not_silence_the_check(api, type):
    earlier, proposal = CLASHES[0]
    id = api.decide(earlier)
    crowd(api, type)
    assert api.check(proposal)["match_id"] == id


@pytest.mark.parametrize("type", ["proposal", "decision"])
def test_a_preview_and_the_live_check_agree(api, type):
    names = {judged(api, *pair, "confirmed", "Platform"): pair for pair in CLASHES}
    crowd(api, type)

    def warned():
        return {
            name
            for name, (earlier, proposal) in names.items()
            for match in api.check(proposal, domain="Platform")["matches"]
            if (match["what"], match["level"]) == (earlier, "conflict")
        }

    assert warned() == set(names)
    pick, removals = random.Random(0), 0
    for _ in range(12):
        words = pick.sample(WORDS, pick.randint(1, 4))
        preview = api.ok("POST", "/tuning/preview", {"domain": "Platform", "add": words})
        api.ok("PUT", "/domains/Platform", {"stopwords": words})
        assert set(preview["hidden"]) == set(names) - warned(), words
        removals += len(preview["hidden"])
        api.ok("PUT", "/domains/Platform", {"stopwords": []})
    assert removals
