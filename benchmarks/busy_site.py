"""The site while 40 people type, a document is checked and an import gets its first vectors.

python -m benchmarks.busy_site [--people 40] [--seconds 45]
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.ledgers import write_ledger
from benchmarks.meaning_speed import megabytes_of
from benchmarks.timing import seconds
from conflicts.engine.training.teams import FILES, read_team
from tests.support.models import FOLDER
from tests.support.server import Site
from tests.support.web import Browser

MOST_MEGABYTES, HEALTH_SECONDS, PAGE_SECONDS = 1200, 0.3, 1
_DECISIONS, _IMPORTED, _DOCUMENT_LINES = 1_000, 10_000, 100
_TYPING_SECONDS = (1, 5)  # between two pauses, each of which is checked
_WORDS_BETWEEN_PAUSES = 3
_PAGES = ("/p/acme/", "/p/acme/decisions/", "/p/acme/conflicts/", "/p/acme/entries/2/")
_FRAGMENT = {"Content-Type": "application/x-www-form-urlencoded", "HX-Request": "true"}
_JOBS = """
from decisions.models import Job
for job in Job.objects.filter(kind__in=["check_document", "vectors"]).order_by("created_at"):
    print(f"Job {job.kind} of {job.project.slug}: {job.status}, {job.percent}%. {job.detail}")
"""


class Load:
    def __init__(self, browser):
        self.browser, self.over = browser, threading.Event()
        self.quick, self.read, self.by_rules = [], [], []

    def send(self, *request):
        start = time.perf_counter()
        reply = self.browser.send(*request)
        assert reply.status == 200, (request[1], reply.status, reply.text[:300])
        return time.perf_counter() - start, reply.text

    def check(self, **fields):
        return self.send("POST", "/p/acme/propose/", urlencode(fields), _FRAGMENT)

    def type(self, seed, proposals):
        """As the form does at each pause: the rules' answer first, and then the model's."""
        chance = random.Random(seed)
        for words in (each.what.split() for each in cycle(proposals)):
            for typed in range(0, len(words), _WORDS_BETWEEN_PAUSES):
                if self.over.wait(chance.uniform(*_TYPING_SECONDS)):
                    return
                what = " ".join(words[: typed + _WORDS_BETWEEN_PAUSES])
                self.quick.append(self.check(what=what)[0])
                taken, panel = self.check(what=what, answer="full")
                (self.read if "by rules and the model" in panel else self.by_rules).append(taken)

    def visit(self, paths, pause):
        taken = []
        for path in cycle(paths):
            if self.over.wait(pause):
                return taken
            taken.append(self.send("GET", path)[0])

    def most_megabytes(self):
        readings = []
        while not self.over.wait(2):
            readings.append(megabytes_of(self.browser.server.process.pid))
        return max(readings)


def _report(name, taken):
    """Returns the p95."""
    if not taken:
        print(f"{name}: none")
        return None
    median, p95 = statistics.median(taken), sorted(taken)[int(0.95 * len(taken))]
    print(f"{name}: {len(taken)}, median {median:.2f} s, p95 {p95:.2f} s, most {max(taken):.2f} s")
    return p95


def _start_site(site, teams):
    """With the default time limit for checks, and both jobs started."""
    folder = site.folder.parent
    site.env["IRP_MODELS_DIR"] = str(FOLDER)
    del site.env["IRP_MODELS_TIMEOUT"]
    # Real sentences, since how many pairs the model reads depends on how alike they are.
    texts = [text for ledger, _ in teams for text in ledger.texts][:_DECISIONS]
    lines = (
        json.dumps({"type": "decision", "id": f"OLD-{n}", "what": text.what, "why": text.why})
        for n, text in enumerate(texts)
    )
    (folder / "acme.jsonl").write_text("\n".join(lines))
    site.prepare().run("import_ledger", "acme", folder / "acme.jsonl")
    print(f"The ledger's vectors: {seconds(site.run, 'rebuild', 'acme'):.0f} s", flush=True)
    site.run("create_project", "imported")
    site.run("import_ledger", "imported", write_ledger(folder / "imported.jsonl", _IMPORTED))
    browser = Browser(site.serve()).sign_in()
    document = "\n".join([f"- {p.what}" for _, own in teams for p in own[:10]][:_DOCUMENT_LINES])
    assert browser.post("/p/acme/check-document/", text=document).status == 302
    return browser


def _measure(site, people, duration):
    """Returns the names of the targets that were missed."""
    teams = [read_team(path) for path in FILES]
    load = Load(_start_site(site, teams))
    proposals = [each for _, own in teams[:30] for each in own[10:]]
    with ThreadPoolExecutor(people + 3) as pool:
        typists = [pool.submit(load.type, n, proposals[n::people]) for n in range(people)]
        health, pages = (
            pool.submit(load.visit, ["/health"], 0.1),
            pool.submit(load.visit, _PAGES, 0.3),
        )
        memory = pool.submit(load.most_megabytes)
        try:
            time.sleep(duration)
        finally:
            load.over.set()
    for typist in typists:
        typist.result()
    _report("The rules' first answers", load.quick)
    _report("Checks that the model read", load.read)
    _report("Checks that fell back to the rules", load.by_rules)
    print(site.run("shell", "-v0", "-c", _JOBS), end="")
    print(f"The whole site, at most: {memory.result():,} MB")
    met = {
        "memory": memory.result() <= MOST_MEGABYTES,
        "/health": _report("/health", health.result()) <= HEALTH_SECONDS,
        "pages": _report("Pages", pages.result()) <= PAGE_SECONDS,
        "some checks read by the model": load.read,
    }
    return [name for name, is_met in met.items() if not is_met]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=40)
    parser.add_argument("--seconds", type=int, default=45)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder) / "data") as site:
        if missed := _measure(site, options.people, options.seconds):
            sys.exit(f"Missed: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
