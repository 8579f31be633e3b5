def test_a_domain_can_stop_a_word_or_keep_it(api):
    api.decide("The API allows 100 calls")
    api.ok("PUT", "/domains/Platform", {"stopwords": ["API", "calls"]})
    api.ok("PUT", "/domains/Pricing", {"keep_words": ["api"]})

    def status(domain, method):
        return api.check("The API allows 500 calls", domain=domain, method=method)["status"]

    api.configure(stopwords=["the", "allows"])
    for method in ("ranked", "keyword"):
        assert (status("platform", method), status("", method)) == ("clear", "conflict")
    api.configure(stopwords=["the", "allows", "api", "calls"])
    assert (status("", "ranked"), status("Pricing", "ranked")) == ("clear", "conflict")


def test_the_earlier_decisions_domain_applies_when_the_proposal_has_none(api):
    api.ok("PUT", "/domains/Τιμολόγηση", {"synonyms": [["berth", "mooring place"]]})
    api.decide("A berth costs 40 euros", domain="Τιμολόγηση")
    assert api.check("A mooring place costs 55 euros")["matches"][0]["kind"] == "number"
    assert api.get("/domains")["domains"][0]["synonyms"] == [["berth", "mooring place"]]


def test_a_project_adds_rivals(api):
    api.decide("Use oak")
    assert api.check("Use beech")["status"] == "clear"
    api.configure(rivals=[["oak", "beech"]])
    assert api.check("Use beech")["matches"][0]["kind"] == "rival"
    assert api.send("PATCH", "/settings", {"rivals": [["oak"]]}).status_code == 400


def test_changing_language_swaps_the_default_stopwords_and_keeps_added_ones(api):
    api.configure(stopwords=[*api.get("/settings")["stopwords"], "acme"])
    stopwords = set(api.configure(language="de")["stopwords"])
    assert ({"acme", "und"} <= stopwords, "the" in stopwords) == (True, False)
