"""Times each feature through its real interfaces, with small and large inputs, at each size.

python -m benchmarks.features [--only FEATURE ...] [SIZE ...]

The ledger is made up, and the inputs are the untidy proposals and the notes in `suites/`. No local
model is installed. Slack and the language model are stand-ins on loopback that answer at once.
"""

import argparse
import csv
import io
import json
import os
import re
import statistics
import subprocess
import tempfile
from collections import defaultdict
from contextlib import closing, contextmanager
from itertools import count, cycle, islice
from pathlib import Path
from urllib.parse import urlencode

import django

from benchmarks.language_model import empty_reply
from benchmarks.ledgers import write_ledger
from benchmarks.score import SUITES_FOLDER
from benchmarks.timing import Caller, seconds
from tests.support import slack_stand_in
from tests.support.chat_stand_in import chat_server
from tests.support.server import Site, wait_until
from tests.support.web import Browser

_TEAMS = [json.loads(path.read_text()) for path in sorted(SUITES_FOLDER.glob("untidy/*.json"))]
_DECISIONS = [decision for team in _TEAMS for decision in team["decisions"]]
_PROPOSALS = [(each["what"], each["why"]) for team in _TEAMS for each in team["proposals"]]
_NOTES = [json.loads(path.read_text())["text"] for path in sorted(SUITES_FOLDER.glob("notes/*"))]
_FEW, _MANY = 3, 9  # timed runs of a slow and of a quick action
_PEOPLE = f"""
from django.contrib.auth.models import User
from decisions.models import Project
from irp_site.models import SlackChannel, SlackIdentity
project, team = Project.objects.get(), "{slack_stand_in.TEAM}"
project.memberships.get_or_create(user=(admin := User.objects.get()), role="admin")
for name in ("leaver10", "leaver1000"):
    project.memberships.create(user=User.objects.create_user(name), role="contributor")
SlackIdentity.objects.create(team_id=team, slack_user_id="{slack_stand_in.USER}", user=admin)
SlackChannel.objects.create(team_id=team, channel_id="{slack_stand_in.CHANNEL}", project=project)
"""


class Bench:
    """A running site, the clients that reach it, and the figures so far."""

    def __init__(self, site, slack, model):
        self.site, self.slack, self.folder, self.figures = site, slack, site.folder.parent, {}
        stand_ins = {"IRP_SLACK_API_URL": slack.api_url, "IRP_READER_URL": model.url}
        self.server = site.serve(workers=1, IRP_READER_MODEL="stand-in", **stand_ins)
        self.browser = Browser(self.server).sign_in()
        self._proposals = cycle(_PROPOSALS)
        self.api("/check", {"proposal": "Load the index"})

    def time(self, label, action, inputs=((),)):
        """Keeps the median. Of several inputs, the first only warms up."""
        taken = [seconds(action, *each) for each in inputs]
        self.figures[label] = 1000 * statistics.median(taken[1:] or taken)

    def proposals(self, runs=_MANY):
        return list(islice(self._proposals, runs + 1))

    def api(self, path, body=None, method=None):
        status, answer = self.server.api(method or ("POST" if body else "GET"), path, body)
        assert status < 300, (path, status, answer)
        return answer

    def page(self, path, method="GET", **arguments):
        """Follows redirects as a browser does, and returns the last address and its page."""
        path = path if path.startswith("/") else f"/p/acme/{path}"
        reply = {
            "GET": lambda: self.browser.send("GET", path, headers=arguments),
            "POST": lambda: self.browser.post(path, **arguments),
            "UPLOAD": lambda: self.browser.upload(path, arguments),
        }[method]()
        assert reply.status in ((200, 302) if method == "GET" else (302,)), (path, reply)
        return self.page(reply.headers["Location"]) if reply.status == 302 else (path, reply.text)

    def command(self, name, *arguments):
        return self.site.run(name, "acme", *arguments)


def _hidden(html, *names):
    return {name: re.findall(f'name="{name}" value="([^"]*)"', html)[0] for name in names}


def _spreadsheet(rows, name, owner=""):
    """The suites' decisions, with a different ending on each pass through them."""
    file = io.StringIO()
    table = csv.writer(file)
    table.writerow(["ID", "Decision", "Rationale", "Owner", "Date"])
    for n, each in zip(range(rows), cycle(_DECISIONS), strict=False):
        table.writerow([f"{name}-{n}", f"{each['what']} ({name} {n})", each["why"], owner, ""])
    return file.getvalue().encode()


def notes(bench):
    small, large = [(text,) for text in _NOTES[:4]], [("\n".join(_NOTES)[-48_000:],)] * 2
    for size, texts in (("one meeting", small), ("12 meetings", large)):
        bench.time(f"API, {size}", lambda text: bench.api("/notes/drafts", {"text": text}), texts)
        bench.time(f"page, {size}", lambda t: bench.page("from-notes/", "POST", text=t), texts)


def history(bench):
    for corrections, what in ((1, "Bill in euros"), (100, "Answer suppliers within a week")):
        id = bench.api("/capture", {"what": what})["entry"]["id"]
        edits = [(f"/decisions/{id}/corrections", {"why": f"{n}"}) for n in range(corrections)]
        bench.time(f"correct, up to {corrections}", bench.api, edits)
        bench.time(f"read, {corrections}", bench.api, [(f"/decisions/{id}/history",)] * _MANY)


def proposals(bench):
    def propose(what, why):
        bench.api("/capture", {"type": "proposal", "what": what, "why": why})

    def check(what, why):
        assert bench.api("/check", {"proposal": what, "why": why})["proposals"]

    waiting = bench.proposals(60)
    bench.time("propose", propose, waiting)
    bench.time("check beside a close one", check, waiting[:_MANY])


def approvals(bench):
    def capture(what, why):
        body = {"what": what, "why": why, "domain": "legal", "type": "proposal"}
        ids.append(bench.api("/capture", body)["entry"]["id"])

    def approve(id):
        assert bench.api(f"/decisions/{id}/approvals", {"verdict": "approve"})["decision"]

    ids = []
    bench.time("protect", bench.api, [("/domains/legal", {"approvers": ["admin"]}, "PUT")])
    bench.time("propose there", capture, bench.proposals())
    bench.time("approve", approve, zip(ids))


def verdicts(bench):
    def clash(n):
        what = "Keep the signed leases of building B{} for {} years"
        bench.api("/capture", {"what": what.format(n, 2)})
        return bench.api("/capture", {"what": what.format(n, 7)})["conflicts"][0]

    def judge(id, verdict):
        bench.api(f"/conflicts/{id}/judgments", verdict | {"rationale": "Legal asked for it."})

    def post(id, fields):
        bench.page(f"conflicts/{id.rpartition('-')[2]}/", "POST", **fields)

    numbers = count()
    for name, verdict in {
        "not a conflict": {"outcome": "false_positive"},
        "exception": {"outcome": "document", "until": "2099-01-01"},
        "keep one side": {"outcome": "abandon"},
    }.items():
        ids = [clash(n) for n in islice(numbers, _FEW + 1)]
        bench.time(f"API, {name}", judge, [(id, verdict) for id in ids])
    bench.time("page, undo", post, [(id, {"undo": "", "seen": 1}) for id in ids])
    again = {"outcome": "abandon", "rationale": "As before.", "seen": 2}
    bench.time("page, keep one side", post, [(id, again) for id in ids])


def imports(bench):
    def undo():
        seen = _hidden(bench.page("import/undo/")[1], "seen")
        job = bench.page("import/undo/", "POST", **seen)[0].rpartition("=")[2]
        wait_until(lambda: bench.api(f"/jobs/{job}")["status"] == "done")

    def preview(content):
        previews.append(bench.page("import/", "UPLOAD", **{"log.csv": content})[0])

    previews, file = [], bench.folder / "log.csv"
    for rows in (20, 2000):
        bench.time(f"page, preview {rows:,} rows", preview, [(_spreadsheet(rows, f"P{rows}"),)])
        bench.time(f"page, import {rows:,} rows", bench.browser.post, [(previews[-1],)])
        bench.time(f"page, undo {rows:,} rows", undo)
    file.write_bytes(_spreadsheet(2000, "C"))
    bench.time("command, 2,000 rows", bench.command, [("import_ledger", file)])
    bench.time("command, the same again", bench.command, [("import_ledger", file)])
    bench.time("command, undo", bench.command, [("undo_import", "--yes")])


def exports(bench):
    for format in ("csv", "xlsx", "markdown", "adr"):
        bench.time(f"{format}, a search", bench.api, [(f"/export/{format}?q=shipping",)] * 2)
    for format in ("atom", "digest", "jsonl", "csv", "xlsx"):
        bench.time(f"{format}, everything", bench.api, [(f"/export/{format}",)])
    bench.time("command, jsonl", bench.command, [("export_ledger", "--out", os.devnull)])


def backups(bench):
    file = bench.folder / "site.backup"
    bench.time("back up", bench.site.run, [("backup", file)])
    with Site(bench.folder / "restored") as empty:
        bench.time("restore", empty.run, [("restore", file)])


def _rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


@contextmanager
def _mcp_process(bench):
    """Yields a function that sends a message to `irp-web mcp` and returns its answer."""
    env = bench.site.env | {"IRP_URL": bench.server.url, "IRP_TOKEN": bench.site.token}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*bench.site.command, "mcp"], env=env, **pipes) as process:

        def send(message):
            print(json.dumps(message), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline()) if "id" in message else None

        client = {"capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        hello = _rpc("initialize", protocolVersion="2025-06-18", **client)
        bench.time("stdio, start", send, [(hello,)])
        send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        yield send


def mcp(bench):
    def call(send, name, arguments):
        result = send(_rpc("tools/call", name=name, arguments=arguments))["result"]
        assert not result.get("isError"), result

    with _mcp_process(bench) as stdio:
        for way, send in (("HTTP", lambda message: bench.api("/mcp", message)), ("stdio", stdio)):
            for tool, inputs in {
                "current_state": [{}] * _FEW,
                "search": [{"query": what[:100]} for what, _ in bench.proposals()],
                "check": [{"proposal": what, "why": why} for what, why in bench.proposals()],
                "propose": [{"what": what, "why": why} for what, why in bench.proposals()],
            }.items():
                bench.time(f"{way}, {tool}", call, [(send, tool, each) for each in inputs])


def slack(bench):
    def until(method, send, *arguments):
        """From the message to the last call that the person waits for."""
        before = len(slack.sent(method))
        send(*arguments)
        wait_until(lambda: len(slack.sent(method)) > before, interval=0.001)

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "irp_site.settings")
    django.setup()  # the stand-in imports the app's list of scopes
    slack = bench.slack
    tokens = {"bot_token": slack_stand_in.BOT_TOKEN, "app_token": slack_stand_in.APP_TOKEN}
    bench.page("integrations/slack/", "POST", **tokens)
    wait_until(lambda: slack.sockets)
    for command, method in (("/decided", "response_url"), ("/decide", "views.update")):
        texts = [(method, slack.command, command, what[:100]) for what, _ in bench.proposals()]
        bench.time(command, until, texts)
    links = [{"url": f"{bench.server.url}/p/acme/entries/{seq}/"} for seq in range(1, 6)]
    shared = {"type": "link_shared", "message_ts": "1.1", "links": links}
    shared |= {"user": slack_stand_in.USER, "channel": slack_stand_in.CHANNEL}
    bench.time("preview five links", until, [("chat.unfurl", slack.event, shared)] * _MANY)


def figma(bench):
    session = bench.browser.cookies["sessionid"].value
    caller = Caller(bench.server.url, Cookie=f"sessionid={session}")
    bench.time("download", caller.call, [("/p/acme/integrations/figma.zip",)] * _MANY)
    caller.connection.close()


def language_model(bench):
    def check(what, why):
        answer = bench.api("/check", {"proposal": what, "why": why})
        assert answer["method"] == "language_model", answer

    bench.api("/settings", {"check_method": "language_model"}, "PATCH")
    bench.time("check", check, bench.proposals())
    bench.time("notes", bench.api, [("/notes/drafts", {"text": text}) for text in _NOTES[:4]])
    bench.api("/settings", {"check_method": "ranked"}, "PATCH")


def handover(bench):
    def remove(path, html):
        bench.page(path, "POST", successor="admin", **_hidden(html, "seen", "decisions"))

    for owned in (10, 1000):
        file, path = bench.folder / "owned.csv", f"members/remove/?member=leaver{owned}"
        file.write_bytes(_spreadsheet(owned, f"H{owned}", owner=f"leaver{owned}"))
        bench.command("import_ledger", file)
        bench.time(f"list {owned:,} decisions", bench.page, [(path,)])
        bench.time(f"hand over {owned:,}", remove, [bench.page(path)])


def palette(bench):
    def jump(place, text):
        bench.page(f"{place}jump/?{urlencode({'q': text})}", **{"HX-Request": "true"})

    for size, letters in (("nothing", 0), ("3 letters", 3), ("a sentence", 100)):
        bench.time(size, jump, [("", what[:letters]) for what, _ in bench.proposals()])
    bench.time("all projects", jump, [("/", what[:20]) for what, _ in bench.proposals()])


def commands(bench):
    bench.time("help", bench.site.run, [("help",)] * 2)
    bench.time("check_proposal", bench.command, [("check_proposal", _PROPOSALS[0][0])])


FEATURES = {
    feature.__name__: feature
    for feature in (
        *(notes, history, proposals, approvals, verdicts, exports, backups, mcp, slack, figma),
        *(language_model, palette, commands, imports, handover),  # the last two add many entries
    )
}


def fill(site, size):
    site.prepare().run("shell", "-c", _PEOPLE)
    site.run("import_ledger", "acme", write_ledger(site.folder.parent / "made-up.jsonl", size))
    (file := site.folder.parent / "untidy.csv").write_bytes(_spreadsheet(len(_DECISIONS), "U"))
    site.run("import_ledger", "acme", file)


def measure(size, names):
    """Yields each figure's label, and its milliseconds."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(slack_stand_in.SlackStandIn()) as slack,
        chat_server(empty_reply) as model,
        Site(Path(folder) / "data") as site,
    ):
        fill(site, size)
        bench = Bench(site, slack, model)
        for name in names:
            bench.figures = {}
            FEATURES[name](bench)
            yield from ((f"{name}: {label}", ms) for label, ms in bench.figures.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[1_000, 100_000])
    parser.add_argument("--only", action="append", choices=FEATURES, help="may be repeated")
    args = parser.parse_args()
    for name in ("DATABASE_URL", *slack_stand_in.PROXY_VARIABLES):
        os.environ.pop(name, None)
    rows = defaultdict(list)
    for size in args.sizes:
        for label, ms in measure(size, args.only or FEATURES):
            rows[label].append(f"{ms:12,.1f}" if ms < 100 else f"{ms:10,.0f}  ")
    print(f"{'Median ms, by decisions':44}", *(f"{size:12,}" for size in args.sizes))
    for label, figures in rows.items():
        print(f"{label:44}", *figures)


if __name__ == "__main__":
    main()
