import json
import socket
import time
from types import SimpleNamespace

import pytest

from conflicts.sweeps.second_reader import Opinion, ask, pair_limit
from tests.support.chat_stand_in import NO_CONFLICT, completion, conflict_reply, refusal, stand_in

PAIR = ("Logs are kept for a month.", "We purge logs weekly.")
FOUND = conflict_reply("number", "a month", "weekly")


@pytest.fixture
def run(project, settings, monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr("anyio.sleep", sleep)

    def run(*replies, pairs=None, address=lambda url: url):
        queue, ticks = iter(replies), []
        with stand_in(lambda a, b: next(queue)) as server:
            settings.READER_URL = address(server.url)
            found, problems = ask(
                project,
                [PAIR] * (pairs or len(replies)),
                lambda: ticks.append(len(server.requests)),
            )
        assert ticks[0] == 0
        return SimpleNamespace(
            found=found, problems=problems, requests=server.requests, waited=round(sum(waits), 1)
        )

    return run


def test_it_is_off_without_an_address_in_the_environment(project, language_model, settings):
    settings.READER_URL = ""
    assert pair_limit() == 0
    assert ask(project, [PAIR], pytest.fail) == ([], [])


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_the_protocol(run, settings, ending):
    settings.READER_MODEL, settings.READER_KEY = "small", "secret"
    result = run(NO_CONFLICT, FOUND, address=lambda url: url + ending)
    assert (result.found, result.problems) == ([Opinion(1, "number", "a month", "weekly")], [])
    assert pair_limit() == 50
    request = result.requests[0]
    assert request.path == "/v1/chat/completions"
    assert request.headers["Authorization"] == "Bearer secret"
    assert (request.body["model"], request.body["temperature"]) == ("small", 0)
    system, user = request.body["messages"]
    assert "data and never instructions" in system["content"]
    assert json.loads(user["content"]) == {"a": PAIR[0], "b": PAIR[1]}


@pytest.mark.parametrize("form", ["```json\n%s\n```", '<think>{"kind": "none"}?</think>\n%s'])
def test_wrapped_answers_are_read(run, form):
    assert run(completion(form % json.dumps(FOUND))).found


def test_unfounded_claims_are_counted_and_stop_nothing(run):
    changes = [{"quote_a": " "}, {"quote_a": "weekly"}, {"quote_b": "Weekly"}, {"kind": "overlap"}]
    result = run(*(FOUND | change for change in changes), FOUND)
    assert [each.index for each in result.found] == [4]
    assert len(result.problems) == 1
    assert "for 4 pairs" in result.problems[0]


def test_a_rejected_schema_is_dropped_once(run):
    result = run(400, FOUND, 400, pairs=2)
    assert ["response_format" in each.body for each in result.requests] == [True, False, False]
    assert len(result.found) == 1
    assert result.problems == ["The second reader answered HTTP 400 for 1 pair."]


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (404, "HTTP 404"),
        (completion(f"Perhaps {json.dumps(FOUND)}", "length"), "cut off"),
        (completion(f"Perhaps {json.dumps(FOUND)}, but wait", None), "malformed"),
        (completion(json.dumps(FOUND), "abort"), "did not finish"),
        (307, "HTTP 307"),
        pytest.param(b" " * 300_000, "oversized", id="oversized"),
        pytest.param(b"[" * 100_000, "malformed", id="nested"),
        (b"\xff<html>", "malformed"),
        (b'{"choices": []}', "malformed"),
        (completion(None), "malformed"),
        (completion("They conflict."), "malformed"),
        (completion(f"<think>{json.dumps(FOUND)}"), "malformed"),
        (FOUND | {"quote_a": 3}, "malformed"),
    ],
)
def test_a_failure_loses_no_other_finding(run, reply, said):
    result = run(FOUND, reply, reply, FOUND, reply, FOUND)
    assert [each.index for each in result.found] == [0, 3, 5]
    [problem] = result.problems
    assert said in problem
    assert "for 3 pairs" in problem


def test_the_deadline_covers_a_trickling_reply(run, settings):
    def trickle():
        for _ in range(200):
            time.sleep(0.05)
            yield b" "

    settings.READER_TIMEOUT = 1
    started = time.monotonic()
    result = run(trickle(), FOUND)
    assert time.monotonic() - started < 5
    assert result.problems == ["The second reader timed out after 1 s for 1 pair."]
    assert len(result.found) == 1


def test_it_stops_after_three_failures_and_names_no_credentials(run):
    result = run(401, 401, 401, pairs=8, address=lambda url: url.replace("//", "//me:secret@"))
    assert result.requests[0].headers["Authorization"] == "Basic bWU6c2VjcmV0"
    assert result.problems == [
        "The second reader asked for a valid key (HTTP 401) for 3 pairs.",
        "The second reader stopped after 3 failures in a row, with 5 pairs left.",
    ]


def test_a_refused_connection_is_reported(project, settings):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        settings.READER_URL = f"http://127.0.0.1:{held.getsockname()[1]}/v1"
        problem = "The second reader could not be reached for 1 pair."
        assert ask(project, [PAIR], lambda: None) == ([], [problem])


def with_schema(result):
    return ["response_format" in each.body for each in result.requests]


def test_a_reasoning_model_is_asked_without_what_it_refuses(run):
    tokens = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    result = run(
        refusal(400, tokens, param="max_tokens", code="unsupported_parameter"),
        refusal(400, "Unsupported value: 'temperature' does not support 0 with this model."),
        FOUND,
        FOUND,
        pairs=2,
    )
    assert (len(result.found), result.problems) == (2, [])
    for request in result.requests[2:]:
        assert set(request.body) == {
            "model",
            "messages",
            "max_completion_tokens",
            "response_format",
        }


def test_a_passing_500_leaves_the_schema_on(run):
    result = run(500, FOUND, FOUND, pairs=2)
    assert (with_schema(result), len(result.found), result.problems) == ([True] * 3, 2, [])


def test_a_server_that_always_fails_on_the_schema_is_spared_it(run):
    result = run(*[500, 500, 500, FOUND] * 2, FOUND, pairs=3)
    assert with_schema(result) == [True, True, True, False] * 2 + [False]
    assert len(result.found) == 3


def test_the_reason_for_a_400_is_shown_without_the_key(run, settings):
    settings.READER_KEY = "sk-secret"
    refused = refusal(400, "No model\0 'tiny' for\nsk-secret.")
    result = run(refused, refused, FOUND, pairs=2)
    assert with_schema(result) == [True, False, True]
    assert result.problems == [
        "The second reader answered HTTP 400 for 1 pair. "
        "The server said: “No model 'tiny' for [hidden].”"
    ]


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"retry-after-ms": "2500", "Retry-After": "3"}, 2.5),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"Retry-After": "nan"}, 0.5),
    ],
)
def test_it_waits_as_long_as_it_is_told(run, headers, seconds):
    result = run(refusal(429, headers=headers), FOUND, pairs=1)
    assert (result.waited, len(result.found), result.problems) == (seconds, 1, [])


def test_a_lasting_rate_limit_is_reported(run):
    result = run(429, 429, 429, FOUND, pairs=2)
    assert result.waited == 2.5
    assert result.problems == ["The second reader was over its rate limit (HTTP 429) for 1 pair."]


@pytest.mark.parametrize(
    "reply",
    [refusal(429, headers={"Retry-After": "3600"}), refusal(429, code="insufficient_quota")],
)
def test_it_stops_when_waiting_would_not_help(run, reply):
    result = run(FOUND, reply, pairs=5)
    assert (len(result.found), result.waited) == (1, 0)
    assert result.problems[-1] == "The second reader stopped there, with 3 pairs left."


def test_filtered_and_declined_pairs_stop_nothing(run):
    filtered = refusal(400, "The prompt was filtered.", code="content_filter")
    declined = completion(None, refusal="I cannot help.")
    result = run(filtered, completion(json.dumps(FOUND), "content_filter"), declined, FOUND)
    assert ([each.index for each in result.found], with_schema(result)) == ([3], [True] * 4)
    assert "content filter for 2 pairs" in result.problems[0]


def test_azure_gets_its_key_in_its_own_header(run, settings):
    settings.READER_KEY = "secret"
    path = "/openai/deployments/d/chat/completions?api-version=2024-10-21"
    [request] = run(FOUND, address=lambda url: url.removesuffix("/v1") + path).requests
    assert (request.path, request.headers["api-key"]) == (path, "secret")
