"""The plan's checklist, including tasks that contradict a decision."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import QuerySet, prefetch_related_objects

from conflicts.engine.candidates import RELATED_WEIGHT, Candidate, Rarities, Weights, ledger_search
from conflicts.engine.evidence import may_fire, pair_of, triggers_of
from conflicts.engine.pipeline import finding_for
from conflicts.engine.setup import PLAN
from conflicts.engine.types import Text
from conflicts.engine_inputs import load_texts, setup_of, text_of
from conflicts.kinds import SCHEDULING_KINDS
from conflicts.models import Conflict
from conflicts.plan import rules
from conflicts.plan.plan import Item, Plan, plan_of
from conflicts.plan.rules import RULES, PlanFault, named
from decisions.models import Project
from decisions.queries import prepared
from decisions.search.index_cache import ledger_view
from decisions.search.tokens import stems

_EXACT = (
    rules.coverage,
    rules.task_order,
    rules.dependencies,
    rules.priorities,
    rules.capacity,
    rules.retired_milestones,
)


@prepared
def _recorded_pairs(
    project: Project,
) -> QuerySet[Conflict, tuple[int | None, int | None, str, str]]:
    conflicts = Conflict.objects.filter(project=project).exclude(newer_seq=None)
    conflicts = conflicts.exclude(kind__in=SCHEDULING_KINDS)
    return conflicts.values_list("earlier_seq", "newer_seq", "status", "reason")


def contradictions(project: Project, plan: Plan) -> Iterator[PlanFault]:
    """Unsettled conflicts, and what the check would say of entries that were imported."""
    items = {item.seq: item for item in (*plan.requirements, *plan.tasks)}
    finder = _ContradictionFinder(project)
    judged = set()
    for earlier, newer, status, reason in _recorded_pairs(project):
        seqs = [earlier or 0, newer or 0]  # 0 is no entry: a side may be a document
        judged.add(frozenset(seqs))
        own, other = seqs if seqs[0] in items and finder.binding[seqs[1]] else seqs[::-1]
        if status in ("open", "deferred") and own in items and finder.binding[other]:
            yield _fault(items[own], finder.text(other), reason)
    for item in items.values():
        for side, reason in finder.contradicting(item, judged):
            yield _fault(item, side, reason)


def _fault(item: Item, other: Text, reason: str) -> PlanFault:
    side = Item(other.seq, "in_force", {"type": other.type, "id": other.id, "what": other.what})
    message = f"{named(item)} is at odds with the {side.type} {named(side)}. {reason}"
    return PlanFault("contradiction", [item, side], message)


class _ContradictionFinder:
    """Compares each item with its few closest entries: a full check is too slow."""

    def __init__(self, project: Project) -> None:
        self.project, self.view, self.setup = project, ledger_view(project), setup_of(project)
        self.vocabulary = self.setup.vocabulary()
        self.binding = self.view.in_force() | self.view.in_force("requirement")
        lexicon = self.vocabulary.lexicon
        self._concepts = {max(key, key=len): concept for key, concept in lexicon.concepts.items()}
        self._rarities = Rarities(self.view)
        self._search = ledger_search(self.view, self.binding, PLAN.by_text)
        self._texts: dict[int, Text] = {}

    def text(self, seq: int) -> Text:
        if seq not in self._texts:
            [self._texts[seq]] = load_texts(self.project, [seq])
        return self._texts[seq]

    def _query(self, words: set[str]) -> Weights:
        """From the words alone, since parsing every task would take most of the time."""
        query: Weights = {}
        for word in words & self._concepts.keys():
            related = self.vocabulary.lexicon.search_stems(self._concepts[word])
            query |= dict.fromkeys(related, RELATED_WEIGHT)
        return self._rarities.weighted(query | dict.fromkeys(words, 1))

    def _is_worth_reading(self, item: Item, words: set[str], other: Text) -> bool:
        lexicon = self.vocabulary.lexicon
        if other.limits or lexicon.incompatible:
            return True
        shared = len(words.intersection(stems(other.what, lexicon.language))) / len(words)
        return may_fire(triggers_of(item.what, lexicon), triggers_of(other.what, lexicon), shared)

    def contradicting(self, item: Item, done: set[frozenset]) -> Iterator[tuple[Text, str]]:
        vocabulary = self.vocabulary
        words = set(stems(item.what, vocabulary.lexicon.language)) - vocabulary.stop_stems
        for seq in self._search.closest(self._query(words), besides=item.seq):
            other, both = self.text(seq), frozenset((seq, item.seq))
            if both in done or not self._is_worth_reading(item, words, other):
                continue
            done.add(both)
            own = text_of(self.project, item.fields, item.seq)
            pair = pair_of(own, other, self.setup.vocabulary(own.domain or other.domain))
            if finding := finding_for(Candidate(pair), self.setup.sensitivity, PLAN):
                yield other, finding.reason


def verify_plan(project: Project) -> list[PlanFault]:
    """In the order of RULES."""
    return faults_in(project, plan_of(project))


def faults_in(project: Project, plan: Plan) -> list[PlanFault]:
    if not plan.items:
        return []
    findings = [finding for rule in _EXACT for finding in rule(plan)]
    findings += [*contradictions(project, plan), *_blocked(project, plan)]
    places = {rule: place for place, rule in enumerate(RULES)}
    return sorted(findings, key=lambda finding: places[finding.rule])


@prepared
def _deferred(project: Project) -> QuerySet[Conflict]:
    return Conflict.objects.filter(project=project, status="deferred")


def _blocked(project: Project, plan: Plan) -> Iterator[PlanFault]:
    deferred = _deferred(project)
    prefetch_related_objects(deferred, "judgments")
    for conflict in deferred:
        blocked = {plan.latest(id) for id in list(conflict.judgments.all())[-1].blocks} - {None}
        for task in plan.tasks if blocked else ():
            if not blocked.isdisjoint([task, plan.milestone_of(task), *plan.served_by(task)]):
                message = (
                    f"{named(task)} is blocked by {conflict}, deferred to {conflict.revisit_on}."
                )
                yield PlanFault("deferred_work", [task], message)


def as_json(findings: list[PlanFault]) -> dict[str, Any]:
    return {"passed": not findings, "findings": _listed(findings)}


def checklist_of(project: Project) -> dict[str, Any]:
    """The findings, and the `advice` that fails nothing."""
    plan = plan_of(project)
    return as_json(faults_in(project, plan)) | {"advice": _listed(rules.outgrown(plan))}


def _listed(findings: Iterable[PlanFault]) -> list[dict[str, Any]]:
    return [
        {"rule": rule, "entries": [item.id for item in items], "message": message}
        for rule, items, message in findings
    ]
