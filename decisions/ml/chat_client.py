"""The client of an OpenAI-compatible chat endpoint, on the `openai` package.

It adapts the request to what the server supports, and turns every error into a readable `Failure`.
"""

import json
import math
import re
import time
from base64 import b64encode
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

import anyio
import httpx2
from anyio.from_thread import start_blocking_portal
from django.conf import settings
from pydantic import BaseModel

from decisions import http_client
from decisions.http_client import Reply

MALFORMED = "sent a malformed reply"
TICK_SECONDS = 0.2
SECRET_PARAMETER = re.compile(r"key|token|secret|sig|code|pass", re.I)

_AZURE_HOSTS = (".azure.com", ".azure.us", ".azure.cn", ".azure-api.net")
_BYTES_PER_TOKEN = 4
_MAX_REASON_CHARS = 300
_MAX_REPLY_BYTES = 256 * 1024
_MAX_REPORTED_TOKENS = 10**8
_RETRYABLE_STATUSES = {408, 429, 500, 502, 503, 504}
# Servers disagree on the status for a parameter that they do not support.
_UNSUPPORTED_STATUSES = {400, 422, 500, 501}
# A 500 may be temporary, so drop the schema only once this many requests have worked without it.
_REQUESTS_TO_BLAME_THE_SCHEMA = 2
# Ollama lists only the first name, and reasoning models take only the second. Reasoning counts
# against either limit.
_TOKEN_LIMITS = (("max_tokens", 4096), ("max_completion_tokens", 16384))
_NAMES_THE_SCHEMA = re.compile(r"response_format|json[_ ]schema|structured output", re.I)
_NAMES_THE_ROLE = re.compile(r"messages\[0\]\.role|system role|developer instruction", re.I)

_FINISHED = (None, "", "stop", "eos", "eos_token", "end_turn", "stop_sequence")
# Some chat templates open the block themselves, so only its end shows.
_REASONING = re.compile(r"\A.*(?:</think(?:ing)?>|\[/THINK\])", re.DOTALL)
_REASONING_START = re.compile(r"<think(?:ing)?>|\[THINK\]")
_FENCE = re.compile(r"\A```(?:json)?|```\Z")


class Failure(Exception):
    """Its message completes "The language model …". `reason` is the server's explanation."""

    def __init__(self, what: str, reason: str = "") -> None:
        super().__init__(what)
        self.reason = reason


class Declined(Failure):
    """The server works, but not on this request."""


class Postponed(Failure):
    """Asking again soon would not help."""


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)  # may hold a password
    model: str
    key: str = field(default="", repr=False)

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    def base_url(self) -> str:
        """Without the query, and without a user and password if a key replaces them."""
        url = urlsplit(self.url)
        path = url.path.rstrip("/").removesuffix("/chat/completions")
        return f"{url.scheme}://{self.host if self.key else url.netloc}{path}"

    def headers(self) -> dict[str, str]:
        url, headers = urlsplit(self.url), {"Content-Type": "application/json"}
        if self.key:
            headers["Authorization"] = f"Bearer {self.key}"
            is_azure = (url.hostname or "").endswith(_AZURE_HOSTS) or "/deployments/" in url.path
            # Azure reads a key from its own header, and only an Entra token (a JWT) as a bearer.
            if is_azure and not self.key.startswith("eyJ"):
                headers["api-key"] = self.key
        return headers

    def redact(self, reason: str) -> str:
        """One printable line, with this endpoint's credentials hidden."""
        url = urlsplit(self.url)
        login = unquote(f"{url.username}:{url.password or ''}") if url.username else ""
        secrets = [
            self.key,
            unquote(url.password or url.username or ""),
            b64encode(login.encode()).decode(),
            *(value for name, value in parse_qsl(url.query) if SECRET_PARAMETER.search(name)),
        ]
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            reason = reason.replace(secret, "[hidden]")
        line = "".join(filter(str.isprintable, " ".join(reason.split())))
        return line if len(line) <= _MAX_REASON_CHARS else f"{line[:_MAX_REASON_CHARS]}…"


class ChatRequest(NamedTuple):
    system: str
    user: str
    schema_name: str
    schema: dict[str, Any]


class RetryPolicy(NamedTuple):
    back_offs: tuple[float, ...]  # the seconds before each retry, where the server names none
    longest_wait: float


BACKGROUND = RetryPolicy(back_offs=(0.5, 2.0), longest_wait=60)
INTERACTIVE = RetryPolicy(back_offs=(0.5,), longest_wait=3)


def tokens_in(text: str) -> int:
    """An estimate: each model has its own tokeniser."""
    return math.ceil(len(text.encode(errors="replace")) / _BYTES_PER_TOKEN)


def _openai() -> Any:
    """Imported on first use, as it is large and most sites never need it."""
    import openai

    return openai


@cache
def strict_schema(reply_type: type[BaseModel]) -> dict[str, Any]:
    """The JSON schema in the form that OpenAI's strict mode accepts."""
    return dict(_openai().pydantic_function_tool(reply_type)["function"]["parameters"])


@dataclass(frozen=True)
class _Dialect:
    """The request parameters that a server supports."""

    token_limits: tuple[tuple[str, int], ...] = _TOKEN_LIMITS  # the first is sent
    temperature: bool = True
    schema: bool = True
    system_role: bool = True

    def parameters(self, request: ChatRequest) -> dict[str, Any]:
        parameters: dict[str, Any] = dict(self.token_limits[:1])
        system = request.system
        if self.temperature:
            parameters["temperature"] = 0
        if self.schema:
            schema = {"name": request.schema_name, "strict": True, "schema": request.schema}
            parameters["response_format"] = {"type": "json_schema", "json_schema": schema}
        else:
            system += f"\nReply only with JSON that fits this schema: {json.dumps(request.schema)}"
        parameters["messages"] = [
            {"role": "system" if self.system_role else "user", "content": system},
            {"role": "user", "content": request.user},
        ]
        return parameters

    def without_rejected(self, error: str) -> "_Dialect | None":
        """Drops the parameter that the error names. None if it names no optional one."""
        if self.token_limits and self.token_limits[0][0] in error:
            return replace(self, token_limits=self.token_limits[1:])
        if self.temperature and "temperature" in error.lower():
            return replace(self, temperature=False)
        if self.schema and _NAMES_THE_SCHEMA.search(error):
            return replace(self, schema=False)
        if self.system_role and _NAMES_THE_ROLE.search(error):
            return replace(self, system_role=False)
        return None


class _Transport(httpx2.AsyncBaseTransport):
    """Sends the package's requests through our HTTP client, which bounds their time and size.

    It sends only our own headers: the package adds ones that describe this machine, and others
    from OPENAI_* variables.
    """

    def __init__(self, endpoint: Endpoint, policy: RetryPolicy) -> None:
        self._endpoint, self._policy = endpoint, policy
        self._back_offs = iter(policy.back_offs)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            reply = await http_client.send_async(
                request.method,
                str(request.url),
                headers=self._endpoint.headers(),
                body=request.content,
                seconds=settings.READER_TIMEOUT,
                most_bytes=_MAX_REPLY_BYTES,
            )
        except http_client.NoReply as error:
            raise _openai().OpenAIError from error  # the package would retry any other exception
        return httpx2.Response(reply.status, headers=self._retry_headers(reply), content=reply.body)

    def _retry_headers(self, reply: Reply) -> dict[str, str]:
        """Steers the package, which would also retry a spent quota, and wait for two minutes."""
        if reply.status not in _RETRYABLE_STATUSES or _error_in(reply).code == "insufficient_quota":
            return {"x-should-retry": "false"}
        back_off = next(self._back_offs, 0)
        seconds = back_off if reply.retry_after is None else reply.retry_after
        return {
            "x-should-retry": "true" if seconds <= self._policy.longest_wait else "false",
            "retry-after-ms": str(max(1, seconds * 1000)),  # the package ignores 0
        }


class Chat:
    """Requests to one endpoint. Remembers which parameters the server supports."""

    def __init__(self, endpoint: Endpoint, policy: RetryPolicy) -> None:
        self._endpoint, self._policy = endpoint, policy
        self._dialect = _Dialect()
        self._schema_has_worked = False
        self._worked_only_without = 0
        self._not_before = 0.0

    def ask(
        self,
        request: ChatRequest,
        tick: Callable[[], None] = lambda: None,
        count_tokens: Callable[[int, int], None] = lambda sent, received: None,
    ) -> Any:
        """The model's answer, parsed as JSON.

        `tick` is called before and during each request, and may raise to cancel it.
        `count_tokens` is called for every completion, usable or not.
        """
        try:
            body = self._complete(partial(self._post, request, tick))
            count_tokens(*_tokens_used(request, body))
            return _answer_in(body)
        except Failure as failure:
            failure.reason = self._endpoint.redact(failure.reason)
            raise

    def _complete(self, post: Callable[[_Dialect], Reply]) -> bytes:
        dialect, reply = _negotiate(post, self._dialect)
        if reply.status == 200:
            self._dialect = dialect
            self._schema_has_worked |= dialect.schema
            return reply.body
        if dialect.schema and self._may_be_the_schema(reply):
            dialect, plain = _negotiate(post, replace(dialect, schema=False))
            if plain.status == 200:
                self._worked_only_without += 1
                is_lasting = self._worked_only_without >= _REQUESTS_TO_BLAME_THE_SCHEMA
                self._dialect = replace(dialect, schema=reply.status == 500 and not is_lasting)
                return plain.body
        raise _failure_of(reply)

    def _may_be_the_schema(self, reply: Reply) -> bool:
        is_filtered = _error_in(reply).code == "content_filter"
        return reply.status in _UNSUPPORTED_STATUSES and not (
            self._schema_has_worked or is_filtered
        )

    def _post(self, request: ChatRequest, tick: Callable[[], None], dialect: _Dialect) -> Reply:
        tick()
        # Only the async client can be stopped in the middle of a read or a wait.
        with start_blocking_portal() as portal:
            call = portal.start_task_soon(self._create_completion, dialect.parameters(request))
            while not wait([call], TICK_SECONDS).done:
                tick()
        reply: Reply = call.result()
        seconds = reply.retry_after or 0
        if seconds > self._policy.longest_wait:
            told = f"was told to wait {seconds:,.0f} s (HTTP {reply.status})"
            raise Postponed(told, _error_in(reply).message)
        self._not_before = time.monotonic() + seconds
        return reply

    async def _create_completion(self, parameters: dict[str, Any]) -> Reply:
        openai, endpoint = _openai(), self._endpoint
        if (pause := self._not_before - time.monotonic()) > 0:
            await anyio.sleep(pause)
        async with openai.AsyncOpenAI(
            base_url=endpoint.base_url(),
            default_query=dict(parse_qsl(urlsplit(endpoint.url).query)),
            api_key="set by the transport",
            max_retries=len(self._policy.back_offs),
            http_client=httpx2.AsyncClient(
                transport=_Transport(endpoint, self._policy), trust_env=False
            ),
        ) as client:
            create = client.chat.completions.with_raw_response.create
            try:
                response = (await create(model=endpoint.model, **parameters)).http_response
            except openai.APIStatusError as error:
                response = error.response
            except openai.OpenAIError as error:
                raise _no_reply(error.__cause__) from None
        return Reply(response.status_code, response.headers, response.content)


def _negotiate(post: Callable[[_Dialect], Reply], dialect: _Dialect) -> tuple[_Dialect, Reply]:
    """Leaves out each parameter that the server refuses by name."""
    while (reply := post(dialect)).status in _UNSUPPORTED_STATUSES:
        error = _error_in(reply)
        if not (simpler := dialect.without_rejected(error.parameter or error.message)):
            break
        dialect = simpler
    return dialect, reply


def _no_reply(cause: BaseException | None) -> Failure:
    if isinstance(cause, http_client.TimedOut):
        return Failure(f"timed out after {settings.READER_TIMEOUT} s")
    if isinstance(cause, http_client.Oversized):
        return Failure("sent an oversized reply")
    return Failure("could not be reached")


class _ServerError(NamedTuple):
    message: str
    parameter: str = ""
    code: str = ""


def _error_in(reply: Reply) -> _ServerError:
    """OpenAI and Azure send an object under `error`; other servers a string, or plain text."""
    text = reply.body.decode("utf-8", "replace").strip()
    try:
        sent = json.loads(text)
    except (ValueError, RecursionError):
        return _ServerError("" if text.startswith("<") else text)  # skip a proxy's HTML page
    error = (sent.get("error") or sent.get("detail") or sent) if isinstance(sent, dict) else sent
    if not isinstance(error, dict):
        return _ServerError(str(error or ""))
    return _ServerError(*(str(error.get(name) or "") for name in ("message", "param", "code")))


def _failure_of(reply: Reply) -> Failure:
    error = _error_in(reply)
    if error.code == "content_filter":
        return Declined("was stopped by a content filter")
    if error.code == "insufficient_quota":
        return Postponed("had used up its quota", error.message)
    if reply.status == 429:
        return Failure("was over its rate limit (HTTP 429)", error.message)
    # An authentication error may quote part of the key, which we could not redact.
    if reply.status == 401:
        return Failure("asked for a valid key (HTTP 401)", "")
    reason = "" if reply.status == 403 else error.message
    return Failure(f"answered HTTP {reply.status}", reason)


def _tokens_used(request: ChatRequest, body: bytes) -> tuple[int, int]:
    """As the server reports them, or else estimated."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        usage = json.loads(body)["usage"]
        counts = usage["prompt_tokens"], usage["completion_tokens"]
        if all(isinstance(count, int) and 0 <= count < _MAX_REPORTED_TOKENS for count in counts):
            return counts
    return tokens_in(request.system + request.user), tokens_in(body.decode(errors="replace"))


def _answer_in(body: bytes) -> Any:
    try:
        return _parse_json(_finished_text(json.loads(body)["choices"][0]))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Failure(MALFORMED) from None


def _finished_text(choice: dict[str, Any]) -> str:
    ending = choice.get("finish_reason")
    if ending == "content_filter":
        raise Declined("was stopped by a content filter")
    if ending == "length":
        raise Failure("was cut off at its token limit")
    if ending not in _FINISHED:
        raise Failure("did not finish its answer", str(ending))
    if refusal := choice["message"].get("refusal"):
        raise Declined("declined to answer", str(refusal))
    content = choice["message"]["content"]
    if isinstance(content, list):  # a list of parts, some of them reasoning
        content = "".join(part["text"] for part in content if part["type"] == "text")
    return str.strip(content)


def _parse_json(text: str) -> Any:
    with suppress(ValueError):  # unchanged first, since a quote may contain reasoning tags
        return json.loads(_FENCE.sub("", text))
    text = _FENCE.sub("", _REASONING.sub("", text).strip()).strip()
    start = text.index("{")
    answer, end = json.JSONDecoder().raw_decode(text, start)
    # An object inside unclosed reasoning, or with prose on both sides, is only a draft.
    if _REASONING_START.search(text[:start]) or (start and text[end:]):
        raise Failure(MALFORMED)
    return answer
