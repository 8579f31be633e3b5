"""Made-up folders of documents with planted conflicts, model-written and model-labelled.

In a file, `=== path` starts a document, and ` {{3 number}}` ends each side's line of conflict 3.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from conflicts.engine.setup import Setup
from conflicts.engine.training.memory_ledger import DEFAULTS
from conflicts.engine.types import Models
from conflicts.sweeps.comparison import Comparison
from conflicts.sweeps.pairing import with_heading
from conflicts.sweeps.passages import Passage, Source, passages_of

FILES = sorted((Path(__file__).parent / "data").glob("*.txt"))
_MARK = re.compile(r" ?\{\{(\d+) \w+\}\}")


class Vault(NamedTuple):
    name: str
    documents: dict[str, str]
    planted: list[set[tuple[str, int]]]  # each conflict's places

    def passages(self) -> list[Passage]:
        return [
            passage
            for path, text in self.documents.items()
            for passage in passages_of(Source(path, is_target=True), text)
        ]

    def conflict_between(self, one: Passage, other: Passage) -> int | None:
        """The number of the planted conflict that these two passages quote, or None."""
        places = {(each.source.name, each.line) for each in (one, other)}
        found = (n for n, planted in enumerate(self.planted) if len(places & planted) == 2)
        return next(found, None)


def read_vault(path: Path) -> Vault:
    _, *parts = re.split(r"^=== (.+)\n", path.read_text("utf-8"), flags=re.MULTILINE)
    documents, planted = dict(zip(parts[::2], parts[1::2], strict=True)), defaultdict(set)
    for name, text in documents.items():
        for number, line in enumerate(text.split("\n"), start=1):
            for conflict in _MARK.findall(line):
                planted[conflict].add((name, number))
    unmarked = {name: _MARK.sub("", text) for name, text in documents.items()}
    return Vault(path.stem, unmarked, list(planted.values()))


def compare(vault: Vault, models: Models | None) -> Comparison:
    comparison = Comparison(vault.passages(), Setup(DEFAULTS))
    comparison.by_words(lambda done: None)
    if models:
        places = [wording.places[0] for wording in comparison.pairer.wordings]
        vectors = [
            with_heading(models.vector(p.text), models.vector(p.heading))
            if p.heading
            else models.vector(p.text)
            for p in places
        ]
        comparison.by_meaning(vectors, models, lambda done: None)
    return comparison


def figures(
    vaults: Sequence[Vault], reported: Sequence[Sequence[Sequence[Passage]]], errors: bool = False
) -> dict[str, float]:
    """`reported` holds each vault's pairs of places, the likeliest first. A repeat is merged."""
    n = Counter[str]()
    for vault, pairs in zip(vaults, reported, strict=True):
        hit, used = set[int | None](), set[Passage]()
        for places in pairs:
            number, is_repeat = vault.conflict_between(*places), not used.isdisjoint(places)
            if not is_repeat and (number is None or number in hit):
                n["false"] += 1
                if errors:
                    print("false:", *(place.text for place in places), sep=" | ")
            hit.add(None if is_repeat else number)
            used.update(places)
        n.update(hit=len(hit - {None}), planted=len(vault.planted))
    return {
        "precision": round(n["hit"] / max(1, n["hit"] + n["false"]), 3),
        "recall": round(n["hit"] / n["planted"], 3),
    }
