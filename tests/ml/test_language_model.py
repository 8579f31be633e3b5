"""Asking the connected model: consent, stored replies, the cap, and every kind of failure."""

import json
import threading
from datetime import timedelta

import pytest
from django.utils import timezone
from pydantic import BaseModel

from decisions.jobs.tasks import start_daily_clearing
from decisions.ledger.lock import locked
from decisions.ml import language_model as module
from decisions.ml.language_model import LanguageModelFailed, Prompt, ask, cached_reply
from decisions.models import LanguageModelReply, LanguageModelSettings
from decisions.projects import SettingsChange, update_project
from tests.support.chat_stand_in import FAILURES, SILENCE, chat_server, completion, refusal
from tests.support.factories import ProjectFactory

PROMPT = Prompt("check", "Answer in JSON.", '["Bill monthly"]', '"Bill yearly?"')


class Answer(BaseModel):
    text: str


@pytest.fixture
def model(language_model, project):
    update_project(project, SettingsChange(check_method="language_model"))
    language_model.reply = lambda request: {"text": "No."}
    return language_model


@pytest.fixture
def answer(project, owner):
    def answer(question=PROMPT.question, **options):
        prompt = PROMPT._replace(question=question)
        return ask(project, prompt, Answer, **{"user": owner} | options).text

    return answer


def test_a_reply_is_counted_once_and_reused_within_its_project(model, project, answer):
    usage = {"usage": {"prompt_tokens": 120, "completion_tokens": 7}}
    model.reply = lambda _: json.dumps(json.loads(completion('{"text": "No."}')) | usage).encode()
    assert cached_reply(project, PROMPT, Answer) is None
    assert answer() == answer() == cached_reply(project, PROMPT, Answer).text == "No."
    assert cached_reply(ProjectFactory(), PROMPT, Answer) is None
    [request], used = model.requests, project.language_model_usage.get()
    assert (request.purpose, request.instructions, request.context, request.question) == PROMPT
    assert (used.calls, used.input_tokens, used.output_tokens) == (1, 120, 7)


def test_stored_replies_expire_and_are_cleared(model, answer, run_jobs):
    answer("a"), answer("b")
    LanguageModelReply.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    answer("a")
    start_daily_clearing()
    run_jobs()
    assert (len(model.requests), LanguageModelReply.objects.count()) == (3, 1)


def test_nothing_is_sent_without_permission(model, project, answer):
    with pytest.raises(LanguageModelFailed, match="signed in"):
        answer(user=None)
    with locked(project), pytest.raises(LanguageModelFailed, match="has not read"):
        answer()
    with pytest.raises(LanguageModelFailed, match="no longer needed"):
        answer(wanted=lambda: False)
    project.check_method = "ranked"
    with pytest.raises(LanguageModelFailed, match="not chosen"):
        answer(background=True)
    assert (model.requests, project.language_model_usage.count()) == ([], 0)


@pytest.mark.parametrize(
    "failure",
    [*FAILURES.values(), {"text": "a\0b"}, {"text": "\ud800"}],
    ids=[*FAILURES, "NUL", "surrogate"],
)
def test_a_failure_is_reported_and_not_stored(model, answer, settings, failure):
    answer("first, so that importing the client does not use up the time limit")
    settings.READER_TIMEOUT = 1 if failure is SILENCE else 30
    model.reply = lambda request: failure
    with pytest.raises(LanguageModelFailed, match=r"^the language model .*\.$"):
        answer()
    settings.READER_TIMEOUT = 30
    model.reply = lambda request: {"text": "Yes."}
    assert answer() == "Yes."
    assert {request.path for request in model.requests} == {"/v1/chat/completions"}


def test_a_stale_request_is_cancelled_while_it_waits(model, answer):
    model.reply = lambda request: SILENCE
    with pytest.raises(LanguageModelFailed, match="no longer needed"):
        answer(wanted=lambda: not model.requests)


def test_the_cap_stops_new_calls_until_the_next_day(model, project, answer):
    LanguageModelSettings.objects.update(daily_calls=2)
    answer("a"), answer("b")
    with pytest.raises(LanguageModelFailed, match="daily cap of 2 calls"):
        answer("c")
    assert (answer("a"), len(model.requests)) == ("No.", 2)
    project.language_model_usage.update(day=timezone.now().date() - timedelta(days=1))
    assert answer("c") == "No."


def test_a_full_queue_refuses_people_but_not_jobs(model, answer, monkeypatch):
    monkeypatch.setattr(module, "_waiter_slots", threading.Semaphore(0))
    with pytest.raises(LanguageModelFailed, match="busy"):
        answer()
    assert answer(user=None, background=True) == "No."


def test_a_refused_schema_goes_into_the_instructions(model, answer):
    model.reply = lambda request: (
        refusal(400, "No json_schema") if request.purpose else {"text": ""}
    )
    answer("a"), answer("b")
    assert ['"required": ["text"]' in each.instructions for each in model.requests] == [0, 1, 1]


def test_the_environment_cannot_redirect_or_add_to_a_request(model, answer, monkeypatch):
    with chat_server() as elsewhere:
        for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, elsewhere.url)
        for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
            monkeypatch.setenv(name, "leaked")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: leaked\nX-Team: leaked")
        monkeypatch.setenv("NO_PROXY", "")
        answer()
    [request] = model.requests
    assert elsewhere.requests == []
    assert "leaked" not in str(request.headers)
    assert "stainless" not in str(request.headers).lower()


AT_ONCE = """
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pydantic import BaseModel
from decisions.ml.language_model import LanguageModelFailed, Prompt, ask
from decisions.models import LanguageModelSettings, Project
from decisions.projects import SettingsChange, update_project

class Answer(BaseModel):
    text: str

def answer(question):
    with suppress(LanguageModelFailed):
        return ask(project, Prompt("check", "", "", question), Answer, user=None, background=True)

project = Project.objects.create(slug="busy")
update_project(project, SettingsChange(check_method="language_model"))
LanguageModelSettings.objects.create(pk=1, daily_calls=4)
with ThreadPoolExecutor(8) as pool:
    for questions in ("aaaaaaaa", "bcdefghi"):
        print("answered", sum(map(bool, pool.map(answer, questions))))
"""


@pytest.mark.slow
def test_concurrent_requests_share_a_call_and_never_pass_the_cap(site):
    with chat_server(lambda request: {"text": "No."}) as server:
        script = f"exec({AT_ONCE!r}, {{'__name__': '__main__'}})"
        printed = site.prepare().run("shell", "-v0", "-c", script, IRP_READER_URL=server.url)
    assert "answered 8\nanswered 3" in printed
    assert len(server.requests) == 4
