import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.ledgers import Writer
from conflicts.engine.check import warns_about
from conflicts.engine.training.memory_ledger import MemoryLedger
from conflicts.engine.types import Text
from conflicts.tuning.metrics import Metrics, Rate
from conflicts.tuning.replay import unwatched
from conflicts.tuning.suggestions import suggestions_result
from irp_site.dashboard.example import build_example


def judged(api, earlier, proposal, outcome, domain):
    api.decide(earlier, domain=domain)
    [name] = api.capture(proposal, domain=domain, type="proposal")["conflicts"]
    api.ok("POST", f"/conflicts/{name}/judgments", {"outcome": outcome})
    return name


def test_the_rate_overall_by_domain_and_by_word(api, history):
    metrics = api.get("/metrics")
    assert (metrics["judged"], metrics["false_positive_rate"]) == (4, 0.5)
    assert metrics["needs_tuning"] is False
    assert metrics["words"][0] == {"word": "api", "judged": 3, "false_positives": 2}
    assert api.get("/metrics", domain="pricing")["false_positive_rate"] == 0
    assert api.get("/metrics", method="ranked")["warnings"] == 0


def test_tuning_is_needed_from_half_of_ten():
    assert [Rate(n, n, f).needs_tuning for n, f in ((9, 9), (10, 4), (10, 5))] == [
        False,
        False,
        True,
    ]
    assert Rate(10, 10, 5).interval == pytest.approx((0.2366, 0.7634), abs=1e-4)


def test_a_preview_names_what_would_go_and_writes_nothing(api, history):
    def preview(**body):
        answer = api.ok("POST", "/tuning/preview", body)
        assert answer["false_positives_removed"] == len(answer["removed"])
        return answer["removed"], answer["hidden"]

    before = api.get("/settings"), api.get("/domains")
    assert preview(domain="Platform", add=["API"]) == (history[:2], [])
    assert preview(add=["api"]) == (history[:2], history[3:])
    assert preview(check_method="ranked")[0] == history[:2]
    assert (api.get("/settings"), api.get("/domains")) == before


def test_a_preview_that_changes_nothing_says_why(api, history):
    def why(**body):
        return api.ok("POST", "/tuning/preview", body)["unchanged_because"]

    assert why(add=["api"]) == ""
    assert why(add=["zebra"]).startswith("No judged warning rests on “zebra”")
    assert why(sensitivity="high") == "No past warning depends on what you changed."


def test_a_suggestion_hides_no_real_conflict_applies_and_reverts(api, web, third_dismissal):
    [found] = suggestions_result(api.project, {}, unwatched)["words"]
    assert [found[key] for key in ("words", "domain", "ends", "loses")] == [
        ["api"],
        "platform",
        3,
        0,
    ]
    web.post("/p/acme/tuning/", {"domain": "Platform", "add": "api"})
    version = api.project.settings_versions.latest("pk")
    assert "Added stopwords in Platform: api" in version.summary
    assert version.changed_by == api.user.username
    api.ok("PUT", "/domains/platform", {"stopwords": ["api", "later"]})
    web.post("/p/acme/tuning/", {"revert": version.pk})
    download = web.get("/p/acme/tuning/words/", {"domain": "Platform", "download": "stopwords"})
    assert download.text == "later\n"


@given(st.integers(0, 10**6), st.sampled_from(["low", "normal", "high"]))
def test_a_replay_agrees_with_the_full_check(seed, sensitivity):
    writer, ledger = Writer(seed), MemoryLedger(sensitivity=sensitivity)
    writer.words = lambda n: writer.random.choices(["invoice", "trial", "export", "seat"], k=n)
    for _ in range(6):
        ledger.add(writer.what())
    proposal = Text(writer.what())
    warned = {match.earlier.seq for match in ledger.check(proposal.what).warnings}
    replayed = {
        t.seq for t in ledger.texts if warns_about(t, proposal, ledger.corpus(), ledger.setup, ())
    }
    assert replayed == warned


def test_the_backtest_uses_supersede_links_as_answers(api, web):
    api.decide("Loans last 30 days", supersedes=api.decide("Loans last 14 days"))
    api.decide("Something unlike it", supersedes=api.decide("Paint the hall"))
    api.decide("Loans last 60 days")
    result = web.get("/p/acme/tuning/backtest/").context["result"]
    assert [len(result[name]) for name in ("caught", "missed", "warned")] == [1, 1, 1]
    assert result["unlinked"] == 3


def test_the_example_fills_the_tuning_pages(admin_user, admin_client):
    project = build_example(admin_user)
    metrics = Metrics(project)
    assert metrics.total.needs_tuning
    assert min(metrics.missed, metrics.total.warnings - metrics.total.judged) > 0
    first = suggestions_result(project, {}, unwatched)["words"][0]
    assert (first["words"], first["domain"]) == (["api"], "platform")
    assert "/p/example/tuning/" in admin_client.get("/admin/decisions/project/").text


def test_weeks_follow_the_projects_time_zone_and_domains_ignore_case(api, history):
    api.configure(timezone="Pacific/Auckland")
    api.project.refresh_from_db()
    api.project.conflicts.update(created_at="2026-03-01T10:00Z", domain="Économie")
    api.project.conflicts.filter(number=4).update(created_at="2026-03-01T12:00Z")
    weeks = api.get("/metrics", domain="éCONOMIE")["weeks"]
    assert [(week["week"], week["judged"], week["false_positives"]) for week in weeks] == [
        ("2026-02-23", 3, 2),
        ("2026-03-02", 1, 0),
    ]
