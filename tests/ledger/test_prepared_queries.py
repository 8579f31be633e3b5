"""A prepared query gives what the ORM gives, whatever arguments it was first compiled with."""

from datetime import UTC, datetime, timedelta

import numpy
import pytest
from django.db import DatabaseError, transaction
from django.db.models import Count, F

from decisions.models import Domain, Project
from decisions.models.entries import Receipt
from decisions.queries import count_of, fetch, insert, prepared, prepared_update

pytestmark = pytest.mark.django_db
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


@pytest.fixture
def projects():
    made = [Project.objects.create(slug=slug, name=slug, public=slug == "a") for slug in "ab"]
    for n, project in enumerate([*made, *made, None]):
        day = NOON + timedelta(n)
        insert(Receipt(project=project, key=f"k{n}%", request="r", answer="it's", created_at=day))
    return made


def columns(row):
    if not hasattr(row, "_state"):
        return row
    return {name: value for name, value in vars(row).items() if name != "_state"}


def test_rows_equal_the_orms(projects):
    a, b = projects
    receipts = Receipt.objects.order_by("pk")
    keys = [f"k{n}%" for n in range(300)]
    cases = [
        (lambda project: receipts.filter(project=project), [a, b.pk, None]),
        (lambda pk: receipts.filter(pk__lt=pk), [3, 2**70, numpy.int64(4)]),
        (lambda some: receipts.filter(key__in=some), [keys[:3], keys[1:5], [], keys, {"k1%"}]),
        (lambda some: receipts.exclude(key__in=some).values_list("key"), [keys[:3], [], [None]]),
        (lambda since: receipts.filter(created_at__gt=since), [NOON, NOON + timedelta(2)]),
        (lambda part: receipts.filter(key__contains=part), ["1%", "_", "%"]),
        (lambda uid: Project.objects.filter(uid=uid).annotate(n=Count("receipt")), [a.uid, b.uid]),
        (lambda public: Project.objects.filter(public=public).values_list("uid"), [True, False]),
        (lambda project: count_of(receipts.filter(project=project)), [a, None, 0]),
    ]
    for build, arguments in cases:
        query = prepared(build)
        for argument in arguments:
            assert list(map(columns, query(argument))) == list(map(columns, build(argument)))


def test_a_query_is_built_once_and_brings_related_rows(projects, django_assert_num_queries):
    built = []

    @prepared
    def receipts(key):
        built.append(key)
        return Receipt.objects.filter(key=key).select_related("project")

    of_project = prepared(lambda project: Receipt.objects.filter(project=project))
    with django_assert_num_queries(4):
        assert receipts("k4%")[0].project is None
        assert [receipts(key)[0].project.slug for key in ("k0%", "k1%")] == ["a", "b"]
        assert of_project(projects[0])[0].project is projects[0]
    assert len(built) == 1


@pytest.mark.parametrize("count", [2, 5000])
def test_rows_share_the_instance_that_was_given_however_long_the_list(projects, count):
    receipts = Receipt.objects.alias(of=F("project") + 0)  # takes a key, and no instance
    query = prepared(lambda project, keys: receipts.filter(of=project, key__in=keys))
    assert query(projects[0], [f"k{n}%" for n in range(count)])[0].project is projects[0]


def test_update_and_insert(projects):
    @prepared_update
    def rename(slug, name):
        return Project.objects.filter(slug=slug), {"name": name, "epoch": F("epoch") + 1}

    assert [rename("a", "One"), rename("b", "Two"), rename("c", "Three")] == [1, 1, 0]
    assert list(Project.objects.values_list("name", "epoch")) == [("One", 1), ("Two", 1)]
    for row in (Domain(project=projects[0], name="D", key="d"), Project(slug="c", name="C")):
        assert columns(insert(row)) == columns(type(row).objects.get(pk=row.pk))


def test_a_hand_written_query_follows_djangos_placeholders_and_errors(projects):
    query = "SELECT answer FROM decisions_receipt WHERE key = %s || '%%' AND '%%s' <> %s"
    assert fetch(query, ["k0", "s"]) == [("it's",)]
    assert fetch(query, ["k0", "%s"]) == []
    with pytest.raises(DatabaseError), transaction.atomic():
        fetch("SELECT nothing FROM nowhere", [])
