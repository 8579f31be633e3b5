import math
import random

import numpy as np
import pytest

from conflicts.engine.candidates import Candidate, WordSearch, find_candidates
from conflicts.engine.evidence import pair_of
from conflicts.engine.pipeline import finding_for
from conflicts.engine.setup import CHECK, PLAN, SWEEP, Search
from conflicts.engine.training.memory_ledger import MemoryLedger
from conflicts.engine.types import Text
from decisions.search.index import Postings

KEEP_30, KEEP_90 = (f"Keep deleted workspaces for {days} days" for days in (30, 90))


def search_over(texts, limits, scope=None):
    words = Postings()
    for position, terms in enumerate(texts):
        for term in terms:
            words.add(position, term, weight=1)
    scope = np.ones(len(texts), bool) if scope is None else np.array(scope)
    return WordSearch(words, 1 / np.array([len(t) for t in texts], np.float32), scope, limits)


@pytest.mark.parametrize("vocabulary_size", [8, 200], ids=["common terms", "rare terms"])
def test_the_search_agrees_with_scoring_every_text(vocabulary_size):
    chance, terms = random.Random(1), [f"t{n}" for n in range(vocabulary_size)]
    # Sizes and weights are powers of two, so that both ways tie exactly.
    texts = [chance.sample(terms, chance.choice([1, 2, 4])) for _ in range(3000)]
    scope = [chance.random() < 0.8 for _ in texts]
    search = search_over(texts, Search(max_results=5, max_terms=4), scope)
    for asking in range(30):
        query = dict(zip(chance.sample(terms, 4), (1, 2, 4, 8), strict=True))
        scores = [
            (sum(query.get(term, 0) for term in text) / len(text), position)
            for position, text in enumerate(texts)
            if scope[position] and position != asking
        ]
        best = [position for _, position in sorted(scores, reverse=True)[:5]]
        assert search.closest(query, besides=asking) == best


def test_the_search_passes_over_light_common_and_unknown_terms():
    texts, query = [["a"], ["a"], ["b"], ["c"]], {"unknown": 4, "a": 3, "b": 2, "c": 1}
    assert search_over(texts, Search(9, 9, math.inf)).closest(query) == [1, 0, 2, 3]
    assert search_over(texts, Search(9, max_terms=2)).closest(query) == [1, 0, 2]
    assert search_over(texts, Search(9, 9, max_frequency=1)).closest(query) == [2, 3]


def test_an_entry_found_in_another_way_joins_the_candidates_once():
    ledger = MemoryLedger()
    ledger.add("Invoices go out on paper")
    ledger.add(KEEP_30)
    corpus = ledger.corpus()

    def found(also):
        candidates = find_candidates(
            Text(KEEP_90), corpus, ledger.setup, corpus.in_force, CHECK, also
        )
        return [each.pair.earlier.seq for each in candidates]

    assert (found([]), found([1, 2])) == ([2], [2, 1])


def kind_found(profile, proposal, earlier, closeness=1.0, background=False):
    pair = pair_of(Text(proposal), Text(earlier), MemoryLedger().setup.vocabulary())
    finding = finding_for(Candidate(pair, closeness, background=background), "normal", profile)
    return finding and finding.kind


def test_every_profile_finds_a_clash_and_only_the_check_reports_a_duplicate():
    profiles = (CHECK, SWEEP, PLAN)
    assert [kind_found(each, KEEP_90, KEEP_30) for each in profiles] == ["number"] * 3
    assert [kind_found(each, KEEP_30, KEEP_30) for each in profiles] == ["duplicate", None, None]


def test_only_the_sweep_doubts_a_distant_pair_from_a_background_section():
    assert kind_found(SWEEP, KEEP_90, KEEP_30, closeness=0.3, background=True) is None
    assert kind_found(PLAN, KEEP_90, KEEP_30, closeness=0.3, background=True) == "number"


def test_a_long_record_is_a_duplicate_only_as_a_copy():
    why = (
        "Parcels to the islands take four days, and customers there write in more than any others. "
        "The courier quoted a flat rate for the whole coast, collects twice daily from our depot, "
        "and takes back damaged goods without charge."
    )
    ledger = MemoryLedger()
    for what in ("Invoices", "Opening hours", "Holidays", "Laptops", "Parking"):
        ledger.add(what, "Customers asked.")
    ledger.add("The courier contract", why)
    assert ledger.check("The courier contract", why).matches[0].kind == "duplicate"
    [asked] = ledger.check("The courier contract", f"{why} Weekends cost extra.").warnings
    assert (asked.kind, asked.basis, asked.rule) == ("overlap", "rule", "replacement")


def test_a_keyword_match_names_its_rule_and_a_related_one_has_none():
    by_keyword, ranked = MemoryLedger(check_method="keyword"), MemoryLedger()
    for ledger in (by_keyword, ranked):
        ledger.add(KEEP_30)
    assert [m.rule for m in by_keyword.check("Workspaces get icons").matches] == ["shared_keyword"]
    assert [m.rule for m in ranked.check("Workspaces get icons").matches] == [None]
