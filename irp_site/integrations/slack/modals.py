"""Builds Slack's modal forms, reads what was typed in them, and answers them in time."""

import json
import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from django.http import QueryDict
from slack_bolt import Ack
from slack_sdk import WebClient

from irp_site.integrations.slack.blocks import link, plain

Json = dict[str, Any]

INPUT_CHARS = 3_000
MOST_OPTIONS = 100
_LABEL_CHARS, _OPTION_CHARS = 2_000, 75
# Slack waits three seconds for an acknowledgement, and delivering it takes some of those.
SECONDS_BEFORE_INTERIM = 1.5
# The acknowledgement goes by the socket and an update by the Web API, so they could cross.
_SECONDS_AFTER_INTERIM = 1
_BANNER = "banner"
_WORKING = "Still working. Keep this open for the result."
_FAILED = "The site did not answer. Send this again: it will be recorded only once."
_log = logging.getLogger(__name__)


def paragraph(text: str, **extras: Any) -> Json:
    """Plain text, in which Slack reads no mention, link or formatting."""
    return {"type": "section", "text": plain(text), **extras}


def footnote(text: str = "", *, url: str = "", label: str = "") -> Json:
    elements = [plain(text)] if text else []
    if url:
        elements.append(link(url, label))
    return {"type": "context", "elements": elements}


def button(label: str, action: str, value: str, **extras: Any) -> Json:
    return {"type": "button", "text": plain(label), "action_id": action, "value": value, **extras}


def modal(
    title: str,
    blocks: Sequence[Json],
    *,
    callback: str = "",
    submit: str = "",
    state: Json | None = None,
) -> Json:
    """`state` comes back with each submission, for `state_of`."""
    view = {"type": "modal", "title": plain(title), "close": plain("Close"), "blocks": [*blocks]}
    if not submit:
        return view
    metadata = json.dumps(state or {})
    return view | {"callback_id": callback, "submit": plain(submit), "private_metadata": metadata}


def state_of(view: Json) -> Json:
    return dict(json.loads(view["private_metadata"]))


def with_banner(view: Json, text: str) -> Json:
    """The same form under a message. Slack keeps what is in inputs whose ids stay the same."""
    kept = ("type", "title", "close", "submit", "callback_id", "private_metadata")
    blocks = [each for each in view["blocks"] if each.get("block_id") != _BANNER]
    banner = paragraph(text, block_id=_BANNER)
    return {name: view[name] for name in kept if view.get(name)} | {"blocks": [banner, *blocks]}


class Inputs:
    """Makes input blocks that hold the given values. A field's name is its block and action id."""

    def __init__(self, values: QueryDict) -> None:
        self._values = values

    def text(self, name: str, label: str, *, multiline: bool = False, **options: Any) -> Json:
        element: Json = {"type": "plain_text_input", "multiline": multiline}
        if value := str(self._values.get(name, "")):
            element["initial_value"] = clipped(value, INPUT_CHARS)
        return _input(name, label, element, **options)

    def day(self, name: str, label: str, **options: Any) -> Json:
        initial = {"initial_date": day} if (day := self._values.get(name)) else {}
        return _input(name, label, {"type": "datepicker", **initial}, **options)

    def choice(
        self, type: str, name: str, label: str, choices: Mapping[str, str], **options: Any
    ) -> Json:
        """`type` is Slack's name for a menu, or for a group of radio buttons or checkboxes."""
        offered = [
            {"value": value, "text": plain(text, _OPTION_CHARS)} for value, text in choices.items()
        ]
        element: Json = {"type": type}
        if len(offered) <= MOST_OPTIONS:
            element["options"] = offered
        else:
            groups = (offered[n : n + MOST_OPTIONS] for n in range(0, len(offered), MOST_OPTIONS))
            element["option_groups"] = [{"label": g[0]["text"], "options": g} for g in groups]
        if chosen := [each for each in offered if each["value"] in self._values.getlist(name)]:
            is_multiple = type in ("checkboxes", "multi_static_select")
            element |= {"initial_options": chosen} if is_multiple else {"initial_option": chosen[0]}
        return _input(name, label, element, **options)


def _input(name: str, label: str, element: Json, *, hint: str = "", required: bool = False) -> Json:
    return {
        "type": "input",
        "block_id": name,
        "label": plain(label, _LABEL_CHARS),
        "optional": not required,
        "element": element | {"action_id": name},
    } | ({"hint": plain(hint, _LABEL_CHARS)} if hint else {})


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def query_dict(values: Mapping[str, str]) -> QueryDict:
    data = QueryDict(mutable=True)
    data.update(values)
    return data


def typed_in(view: Json) -> QueryDict:
    """A submitted form's values, as a browser would have posted them."""
    typed = QueryDict(mutable=True)
    for block in view["state"]["values"].values():
        for name, field in block.items():
            options = field.get("selected_options") or [field.get("selected_option")]
            values = [field.get("value"), field.get("selected_date")]
            values += [each["value"] for each in options if each]
            if given := [each for each in values if each]:
                typed.setlist(name, given)
    return typed


def answer_in_time(ack: Ack, client: WebClient, view: Json, work: Callable[[], Json]) -> None:
    """Replaces a submitted form with the view that `work` returns.

    If that takes too long for Slack, the form stays open with a message, and is replaced later.
    """
    is_acknowledged = threading.Lock()  # taken by whichever of the two answers first

    def acknowledge(answer: Json) -> bool:
        if is_first := is_acknowledged.acquire(blocking=False):
            ack(response_action="update", view=answer)
        return is_first

    earliest_update = time.monotonic() + SECONDS_BEFORE_INTERIM + _SECONDS_AFTER_INTERIM
    interim = threading.Timer(SECONDS_BEFORE_INTERIM, acknowledge, [with_banner(view, _WORKING)])
    interim.start()
    try:
        result = work()
    except Exception:
        _log.exception("A form from Slack failed.")
        result = with_banner(view, _FAILED)
    interim.cancel()
    if not acknowledge(result):
        time.sleep(max(0, earliest_update - time.monotonic()))
        client.views_update(view_id=view["id"], view=result)
