from datetime import timedelta

import pytest


def test_the_window_follows_its_size_at_once(api):
    for n in range(12):
        api.decide(f"Item {n}")
    assert api.window() == [f"Item {n}" for n in range(2, 12)]
    api.configure(window_size=2)
    assert api.window() == ["Item 10", "Item 11"]
    assert api.get("/decisions")["count"] == 2


@pytest.mark.parametrize("size", [0, 1001, "5", True, None])
def test_a_size_out_of_range_is_refused(api, size):
    reply = api.send("PATCH", "/settings", {"window_size": size})
    assert reply.status_code == 400
    assert "window_size" in reply.json()["detail"]


def test_old_and_undated_records_evict_nothing(api, load):
    api.configure(window_size=3)
    api.decide("Today")
    load(
        {"type": "decision", "id": "A-1", "what": "Old", "timestamp": "2019-05-01"},
        {"type": "decision", "id": "A-2", "what": "Undated"},
        {"type": "decision", "id": "A-3", "what": "Older", "timestamp": "2018-05-01"},
    )
    assert api.window() == ["Older", "Old", "Today"]


def test_current_json_answers_304_until_the_window_changes(api):
    api.decide("Bill monthly")
    unchanged = {"If-None-Match": api.send("GET", "/current.json")["ETag"]}
    api.decide("Just a note", type="note")
    assert api.send("GET", "/current.json", **unchanged).status_code == 304
    api.decide("Ship on Tuesdays")
    assert api.send("GET", "/current.json", **unchanged).status_code == 200


def test_settings_say_how_many_days_the_window_spans(api, web):
    for weeks in range(4):
        api.decide(f"Item {weeks}", timestamp=str(api.project.today() - timedelta(weeks=weeks)))
    assert "70 days" in web.get("/p/acme/settings/").text


@pytest.mark.parametrize(
    ("zone", "march"),
    [("Pacific/Honolulu", ["Plain"]), ("Pacific/Auckland", ["Moment", "Plain"])],
)
def test_a_plain_date_is_the_same_day_in_every_zone(api, web, load, zone, march):
    load(
        {"type": "decision", "what": "Plain", "timestamp": "2025-03-01"},
        {"type": "decision", "what": "Moment", "timestamp": "2025-03-01T02:00:00+00:00Z"},
    )
    api.configure(timezone=zone)
    assert api.found(since="2025-03-01", until="2025-03-31") == march
    assert "1 Mar 2025" in web.get("/p/acme/entries/1/").text
