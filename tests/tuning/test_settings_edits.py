"""Two admins change the settings, and neither loses the other's work."""

import pytest

from conflicts.tuning import tasks as tuning_tasks
from tests.tuning.test_tuning import judged

SETTINGS, TUNING = "/p/acme/settings/", "/p/acme/tuning/"
WORDS = "/p/acme/tuning/words/?domain=Pricing"


def fields_of(page):
    assert 'name="shown"' in page.text
    return {field.name: field.value() for field in page.context["form"]}


def pricing(api):
    return api.get("/domains")["domains"][0]


def change(api, **settings):
    api.configure(**settings)
    return api.project.settings_versions.latest("pk").pk


def reverted(web, version):
    return str(*web.post(TUNING, {"revert": version}, follow=True).context["messages"])


def test_a_stale_word_form_saves_only_its_own_edit(api, web):
    api.ok("PUT", "/domains/Pricing", {"stopwords": ["mine", "theirs", "both"]})
    form = fields_of(web.get(WORDS))
    theirs = {"stopwords": ["mine", "both", "added"], "synonyms": [["fee", "levy"]]}
    api.ok("PUT", "/domains/Pricing", theirs)
    web.post(WORDS, form | {"stopwords": "theirs both New", "rivals": "oak, ash", "save": 1})
    saved = pricing(api)
    assert saved["stopwords"] == ["added", "both", "new"]
    assert (saved["synonyms"], saved["rivals"]) == ([["fee", "levy"]], [["ash", "oak"]])


def test_a_form_brought_back_by_its_preview_keeps_later_words(api, web, run_jobs, monkeypatch):
    monkeypatch.setattr(tuning_tasks, "MOST_CHECKS_AT_ONCE", 0)
    judged(api, "Loans last 14 days", "Loans last 30 days", "confirmed", "Pricing")
    typed = fields_of(web.get(WORDS)) | {"stopwords": "mine", "preview": 1}
    job = web.post(WORDS, typed).context["job"]
    run_jobs()
    api.ok("PUT", "/domains/Pricing", {"stopwords": ["later"]})
    web.post(WORDS, fields_of(web.get(job.get_absolute_url(), follow=True)) | {"save": 1})
    assert pricing(api)["stopwords"] == ["later", "mine"]


@pytest.mark.parametrize("shown", ["{", "[]", "null", '{"stopwords": 3}'])
def test_a_damaged_form_saves_nothing_and_keeps_what_was_typed(api, web, shown):
    page = web.post(WORDS, {"stopwords": "typed", "shown": shown, "save": 1})
    assert "damaged" in page.text
    assert (fields_of(page)["stopwords"], api.get("/domains")["count"]) == ("typed", 0)


def test_a_stale_settings_form_leaves_what_its_user_did_not_touch(api, web):
    api.configure(public=True)
    form = fields_of(web.get(SETTINGS))
    theirs = api.configure(public=False, sensitivity="low", language="de")
    web.post(SETTINGS, form | {"name": "Mine"})
    assert api.get("/settings") == theirs | {"name": "Mine"}


def test_two_values_for_one_setting_are_shown_before_one_wins(api, web):
    form = fields_of(web.get(SETTINGS))
    theirs = api.configure(window_size=20)
    page = web.post(SETTINGS, form | {"window_size": 30, "name": "Mine"})
    assert "Changed window size from 10 to 20" in page.text
    assert api.get("/settings") == theirs
    web.post(SETTINGS, fields_of(page))
    assert api.get("/settings") == theirs | {"window_size": 30, "name": "Mine"}


def test_revert_keeps_a_setting_that_was_changed_again(api, web):
    first = change(api, window_size=20, sensitivity="low")
    second = change(api, window_size=30)
    assert "window size has been changed again" in reverted(web, first)
    assert [api.get("/settings")[name] for name in ("window_size", "sensitivity")] == [30, "normal"]
    assert [reverted(web, each) for each in (second, first, first)] == [
        "That change is reverted.",
        "That change is reverted.",
        "That change is already reverted.",
    ]
    assert api.get("/settings")["window_size"] == 10


def test_revert_makes_a_project_private_but_never_public(api, web):
    reverted(web, change(api, public=True))
    assert api.get("/settings")["public"] is False
    change(api, public=True)
    assert "stays private" in reverted(web, change(api, public=False, name="Renamed"))
    assert [api.get("/settings")[name] for name in ("public", "name")] == [False, "Acme"]


def test_a_languages_stopwords_go_back_only_with_it(api, web):
    english = api.get("/settings")
    to_german, to_french = change(api, language="de"), change(api, language="fr")
    french = api.get("/settings")
    reverted(web, to_german)
    assert api.get("/settings") == french
    for version in (to_french, to_german):
        reverted(web, version)
    restored = api.get("/settings")
    assert (restored["language"], set(restored["stopwords"])) == ("en", set(english["stopwords"]))


def test_settings_opened_from_tuning_lead_back_there(web):
    page = web.get(SETTINGS, {"from": "tuning"})
    assert "Back to Tuning" in page.text
    assert web.post(f"{SETTINGS}?from=tuning", fields_of(page)).url == TUNING
