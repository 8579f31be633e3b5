"""Scores the method `language_model` on saved answers, so that no provider or key is needed.

`save` writes the product's exact requests for a model to answer. `replay` serves those answers
from a loopback server, and scores the product as score.py does. See README.md beside this file.
"""

import argparse
import hashlib
import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.score import OWN_SUITES, SUITES_FOLDER, Match, NewLedger, Project, Row
from tests.support.chat_stand_in import chat_server, refusal
from tests.support.server import Server, Site

METHOD = "language_model"
SUITES = ["untidy", "notes"]
ANSWERS_FOLDER = Path(__file__).parent / "answers"
README = """\
Each NAME.txt holds requests to a language model that share their instructions, schema and context.
Answer each question as if it were the only one: follow the instructions, and use the context.

For each NAME.txt, write NAME.answers.json in this folder. It is one JSON object, with each
question's digest as a key, and the reply, which must fit the schema, as its value:

    {"DIGEST": {...}, "ANOTHER DIGEST": {...}}

Answer every question. requests/DIGEST.json is the same request exactly as it was sent.
"""


class ConnectedProject(Project):
    """Fills its ledger by rules, and chooses the language model only for what is scored."""

    def __init__(self, server: Server) -> None:
        super().__init__(server, "ranked")

    def connect(self) -> None:
        if self.method != METHOD:
            self.call("PATCH", "/settings", {"check_method": METHOD})
            self.method = METHOD

    def check(self, what: str, why: str) -> list[Match]:
        self.connect()
        return super().check(what, why)

    def drafts(self, text: str) -> list[set[int]]:
        self.connect()
        return super().drafts(text)


def digest_of(request: Any) -> str:
    content = json.dumps([request.body["messages"], schema_of(request)], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()[:12]


def schema_of(request: Any) -> Row | None:
    schema: Row | None = (
        request.body.get("response_format", {}).get("json_schema", {}).get("schema")
    )
    return schema


def empty_reply(request: Any) -> Row:
    """A reply in which the model finds nothing."""
    fields = (schema_of(request) or {})["properties"]
    empty = {"array": [], "string": ""}
    return {name: empty.get(field.get("type")) for name, field in fields.items()}


@contextmanager
def connected_site(reply: Callable[[Any], Any]) -> Iterator[tuple[NewLedger, list[Any]]]:
    """Yields a maker of projects, and the list of requests that the model has received."""
    with (
        chat_server(reply) as model,
        TemporaryDirectory() as folder,
        Site(Path(folder) / "data", database_url="") as site,
    ):
        server = site.prepare().serve(workers=1, IRP_READER_URL=model.url, IRP_READER_MODEL="saved")
        yield partial(ConnectedProject, server), model.requests


def save(folder: Path, suites: list[str]) -> None:
    (folder / "requests").mkdir(parents=True, exist_ok=True)
    (folder / "README.txt").write_text(README, "utf-8")
    with connected_site(empty_reply) as (new_project, requests):
        for suite in suites:
            requests.clear()
            OWN_SUITES[suite](SUITES_FOLDER, new_project, lambda _: None)
            groups = defaultdict(list)
            for request in requests:
                exact = json.dumps(request.body, ensure_ascii=False, indent=1)
                (folder / "requests" / f"{digest_of(request)}.json").write_text(exact, "utf-8")
                groups[request.instructions, request.context].append(request)
            for number, group in enumerate(groups.values(), start=1):
                (folder / f"{suite}-{number}.txt").write_text(compact(group), "utf-8")
            mean = sum(len(request.text) for request in requests) // max(1, len(requests))
            print(f"{suite}: {len(requests)} requests, of {mean:,} characters on average")


def compact(requests: list[Any]) -> str:
    """Questions are in the digests' order, because the suite's own could hint at the labels."""
    first = requests[0]
    questions = sorted(f"{digest_of(each)} {each.question}" for each in requests)
    parts = {
        "INSTRUCTIONS": first.instructions,
        "SCHEMA": json.dumps(schema_of(first)),
        "CONTEXT": first.context,
        "QUESTIONS, each after its digest": "\n".join(questions),
    }
    return "\n".join(f"# {title}\n{text}\n" for title, text in parts.items())


def replay(folder: Path, suites: list[str], *, verbose: bool) -> None:
    answers: dict[str, Row] = {}
    for path in sorted(folder.glob("*.answers.json")):
        answers |= json.loads(path.read_text("utf-8"))

    def reply(request: Any) -> Any:
        return answers.get(digest_of(request), refusal(404, "No answer is saved."))

    with connected_site(reply) as (new_project, requests):
        for suite in suites:
            requests.clear()
            log = print if verbose else lambda _: None
            figures = OWN_SUITES[suite](SUITES_FOLDER, new_project, log)
            if missing := {digest_of(request) for request in requests} - answers.keys():
                sys.exit(
                    f"{len(missing)} requests of {suite} have no answer in {folder}. "
                    "If the prompt has changed, save the requests and have them answered again."
                )
            print(METHOD, suite, json.dumps(figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("action", choices=["save", "replay"])
    parser.add_argument("folder", type=Path, nargs="?", help="for replay, answers/ by default")
    parser.add_argument("--suite", choices=SUITES, help="only this one")
    parser.add_argument("--verbose", action="store_true", help="print every wrong answer")
    args = parser.parse_args()
    suites = [args.suite] if args.suite else SUITES
    if args.action == "replay":
        replay(args.folder or ANSWERS_FOLDER, suites, verbose=args.verbose)
    elif args.folder:
        save(args.folder, suites)
    else:
        parser.error("save needs a folder")


if __name__ == "__main__":
    main()
