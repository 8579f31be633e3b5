from urllib.parse import urlencode

import pytest

from decisions.projects import create_domain
from tests.support.api import Api
from tests.support.factories import ProjectFactory

_TEXTS = [
    "Annual plans get a 15% discount",
    "Run an A/B test on pricing",
    "Seats cost $40",
    "Write the codec in C++",
    'Call it "Workspace"',
    "Hire 15 or 40 people for plan B in C",
    "会员退款期限为七天",
]


@pytest.mark.parametrize(
    ("query", "hit"),
    [
        ("annual discount", 0),
        ("DISCOUNTS", 0),
        ("15%", 0),
        ("a/b", 1),
        ("pricin", 1),
        ("$40", 2),
        ("C++", 3),
        ('"', 4),
        ("退款", 6),
        ("款", 6),
    ],
)
def test_search_finds_words_and_literals(api, query, hit):
    for text in _TEXTS:
        api.decide(text)
    assert api.found(q=query) == [_TEXTS[hit]]


def test_search_finds_an_id_and_a_tag(api):
    api.decide("Other")
    id = api.decide("Wanted", tags=["R&D", "policy"])
    assert api.found(q=id) == api.found(q="policy") == api.found(q="r&d") == ["Wanted"]


def test_each_filter_narrows(api):
    create_domain(api.project, "Pricing")
    api.decide("Other", tags=["R"], timestamp="2025-01-01")
    fields = {"owner": "Finance", "confidence": "low", "source": "slack"}
    api.decide("Wanted", tags=["R&D", "pricing"], **fields)
    for name, value in (
        fields | {"tag": "R&D", "domain": "Pricing", "since": "2025-02-01"}
    ).items():
        assert api.found(**{name: value}) == ["Wanted"]
    assert api.found(limit=1, offset=1) == api.found(tag="R") == ["Other"]


def test_a_new_domain_takes_in_the_entries_tagged_with_it(api):
    api.decide("Bill monthly", tags=["misc", "billing"])
    assert api.found(domain="Billing") == []
    create_domain(api.project, "Billing")
    assert api.found(domain="Billing") == ["Bill monthly"]


@pytest.mark.parametrize(
    ("name", "value"), [("domain", "Τιμολόγηση"), ("domain", "결제"), ("tag", "R&D")]
)
def test_page_two_keeps_its_filter(load, web, name, value):
    fields = {"domain": value} if name == "domain" else {"tags": [value]}
    load(*({"type": "decision", "what": f"Item {n}", **fields} for n in range(35)))
    load({"type": "decision", "what": "Stranger", "tags": ["R"], "domain": "Other"})
    second = urlencode({name: value, "page": 2})
    first = web.get("/p/acme/decisions/", {name: value})
    assert second.replace("&", "&amp;") in first.text
    titles = [record.title for record in web.get(f"/p/acme/decisions/?{second}").context["records"]]
    assert titles == [f"Item {n}" for n in range(4, -1, -1)]


def test_projects_are_sealed(api, member):
    other = ProjectFactory()
    Api(other, member(other, "admin")).decide("The free trial lasts 14 days")
    assert api.found(q="trial") == api.check("The free trial lasts 30 days")["matches"] == []
