"""Tasks and requirements at odds with a decision or requirement, however they came in."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np

from conflicts.checking import load_texts, text_of
from conflicts.engine.compare import best_finding, pair_of
from conflicts.engine.signs import may_clash, signs_of
from conflicts.engine.types import Text
from conflicts.planning.plan import Item, Plan
from conflicts.planning.rules import Finding, named
from conflicts.setups import setup_of
from decisions.models import Project
from decisions.reading.indexing import ledger_view
from decisions.text.tokens import stems

_CLOSEST, _TOO_COMMON = 3, 200


def contradictions(project: Project, plan: Plan) -> Iterator[Finding]:
    """Unsettled conflicts, and what the check would say of entries that were imported."""
    items = {item.seq: item for item in (*plan.requirements, *plan.tasks)}
    reader = _Reader(project)
    recorded = project.conflicts.exclude(newer_seq=None).exclude(kind__in=["plan", "scope"])
    judged = set()
    rows = recorded.values_list("earlier_seq", "newer_seq", "status", "reason")
    for earlier, newer, status, reason in rows:
        seqs = [earlier or 0, newer or 0]  # 0 is no entry: a side may be a document
        judged.add(frozenset(seqs))
        own, other = seqs if seqs[0] in items and reader.binding[seqs[1]] else seqs[::-1]
        if status in ("open", "deferred") and own in items and reader.binding[other]:
            yield _finding(items[own], reader.text(other), reason)
    for item in items.values():
        for side, reason in reader.at_odds_with(item, judged):
            yield _finding(item, side, reason)


def _finding(item: Item, other: Text, reason: str) -> Finding:
    side = Item(other.seq, "in_force", {"type": other.type, "id": other.id, "what": other.what})
    message = f"{named(item)} is at odds with the {side.type} {named(side)}. {reason}"
    return Finding("contradiction", [item, side], message)


class _Reader:
    """A full check of each task would take too long, so only its closest few are read."""

    def __init__(self, project: Project) -> None:
        self.project, self.view, self.setup = project, ledger_view(project), setup_of(project)
        self.vocabulary = self.setup.vocabulary()
        self.binding = self.view.in_force() | self.view.in_force("requirement")
        lexicon = self.vocabulary.lexicon
        self._concepts = {max(key, key=len): concept for key, concept in lexicon.concepts.items()}
        self._holders: dict[str, list[int]] = {}
        self._texts: dict[int, Text] = {}

    def text(self, seq: int) -> Text:
        if seq not in self._texts:
            [self._texts[seq]] = load_texts(self.project, [seq])
        return self._texts[seq]

    def _holding(self, stem: str) -> list[int]:
        if stem not in self._holders:
            related = self.vocabulary.lexicon.search_stems(self._concepts.get(stem, ""))
            held = [self.view.index.words.lookup(s, self.view.head)[0] for s in {stem, *related}]
            seqs = np.unique(np.concatenate(held))
            seqs = seqs[self.binding[seqs]]
            self._holders[stem] = seqs.tolist() if len(seqs) <= _TOO_COMMON else []
        return self._holders[stem]

    def at_odds_with(self, item: Item, done: set[frozenset]) -> Iterator[tuple[Text, str]]:
        lexicon = self.vocabulary.lexicon
        words = set(stems(item.what, lexicon.language)) - self.vocabulary.stop_stems
        shared = Counter(chain.from_iterable(map(self._holding, sorted(words))))
        shared.pop(item.seq, None)
        ours = signs_of(item.what, lexicon)
        for seq, _ in shared.most_common(_CLOSEST):
            other, both = self.text(seq), frozenset((seq, item.seq))
            in_title = len(words.intersection(stems(other.what, lexicon.language)))
            likely = may_clash(ours, signs_of(other.what, lexicon), in_title / len(words))
            if both in done or not (likely or other.limits or lexicon.incompatible):
                continue
            done.add(both)
            own = text_of(self.project, item.fields, item.seq)
            vocabulary = self.setup.vocabulary(own.domain or other.domain)
            finding = best_finding(pair_of(own, other, vocabulary), self.setup.sensitivity)
            if finding and finding.kind != "duplicate":
                yield other, finding.reason
