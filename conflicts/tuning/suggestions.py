"""Finds the words behind each domain's false alarms, and tries what would end them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from django.db.models import QuerySet

from conflicts.engine.setup import Setup
from conflicts.engine_inputs import setup_of
from conflicts.models import Conflict
from conflicts.tuning.replay import CountProgress, PastWarning, Replayer, stopword_edit, with_lists
from conflicts.tuning.results import Data
from decisions.models import Project
from decisions.queries import prepared
from decisions.search.tokens import stem

MIN_FALSE_ALARMS = 3
_CAUSES_PER_DOMAIN, _MAX_CAUSES, _MAX_WORDS = 4, 30, 4
_SAMPLE_SIZE = 10
_COUNTED_AT_ONCE = 200
_LOWER_SENSITIVITY = {"high": "normal", "normal": "low"}


class Cause(NamedTuple):
    """Words that several of a domain's false alarms all rest on."""

    domain: str
    words: list[str]
    alarms: list[int]  # their places among those that were searched


def find_causes(alarms: Iterable[tuple[str, list[str]]], setup: Setup) -> list[Cause]:
    """From each alarm's domain and matched words. Those behind the most alarms come first.

    A word is grouped with those that always come with it, as stopping it alone would leave them.
    """
    spellings: list[dict[str, str]] = []  # each alarm's words, by stem
    places: dict[tuple[str, str], list[int]] = defaultdict(list)
    for place, (domain, words) in enumerate(alarms):
        stopped = setup.vocabulary(domain).stop_stems
        roots = {stem(word, setup.language): word for word in words if " " not in word}
        spellings.append({root: word for root, word in roots.items() if root not in stopped})
        for root in spellings[-1]:
            places[domain.casefold(), root].append(place)
    causes, listed = [], Counter[str]()
    distinct = dict.fromkeys((domain, tuple(found)) for (domain, _), found in places.items())
    for domain, found in sorted(distinct, key=lambda each: -len(each[1])):
        if len(found) >= MIN_FALSE_ALARMS and listed[domain] < _CAUSES_PER_DOMAIN:
            first = spellings[found[0]]
            shared = [first[root] for root in first if all(root in spellings[n] for n in found)]
            causes.append(Cause(domain, shared[:_MAX_WORDS], list(found)))
            listed[domain] += 1
    return causes[:_MAX_CAUSES]


@prepared
def latest_false_alarms(project: Project) -> QuerySet[Conflict, tuple[str, list[str]]]:
    """The domain and the matched words of each."""
    alarms = Conflict.objects.filter(
        project=project, origin=Conflict.Origin.CHECK, verdict=Conflict.Verdict.FALSE
    )
    return alarms.order_by("-pk").values_list("domain", "matched_on")[:_COUNTED_AT_ONCE]


def untried_suggestions(project: Project) -> list[Data]:
    """A quick count over the latest false alarms, to show until `suggestions_result` is ready."""
    setup = setup_of(project)
    # One that rested on a word that has since been stopped has probably ended.
    alarms = [
        (domain, words)
        for domain, words in latest_false_alarms(project)
        if setup.vocabulary(domain).stopwords.isdisjoint(words)
    ]
    return [
        {"domain": cause.domain, "words": cause.words, "alarms": len(cause.alarms)}
        for cause in find_causes(alarms, setup)
    ]


class _Trials:
    """Tries draft settings on the judged warnings."""

    def __init__(self, replayer: Replayer, tick: Callable[[], None]) -> None:
        self._replayer, self._setup, self._tick = replayer, replayer.current, tick

    def _lost(self, draft: Setup, warnings: Iterable[PastWarning]) -> int:
        return sum(1 for _ in self._replayer.lost(draft, _ticking(warnings, self._tick)))

    def _effect(self, draft: Setup, domain: str, alarms: Sequence[PastWarning]) -> Data:
        ends = self._lost(draft, alarms)
        real = [each for each in self._replayer.warnings if each.real and each.is_in(domain)]
        return {
            "alarms": len(alarms),
            "ends": ends,
            "real": len(real),
            "loses": self._lost(draft, real) if ends else 0,
        }

    def _draft(self, domain: str, changes: Data) -> Setup:
        return Setup(with_lists(dict(self._setup.values), domain, changes))

    def _stopping(self, domain: str, words: list[str]) -> Setup:
        return self._draft(domain, stopword_edit(self._setup, domain, words))

    def stopwords(self, domain: str, words: list[str], alarms: Sequence[PastWarning]) -> Data:
        """Leaves out each word that a sample of the alarms ends just as well without."""
        sample = alarms[:: max(1, len(alarms) // _SAMPLE_SIZE)]
        if len(words) > 1 and (ended := self._lost(self._stopping(domain, words), sample)):
            for word in words[::-1]:
                fewer = [other for other in words if other != word]
                if fewer and self._lost(self._stopping(domain, fewer), sample) >= ended:
                    words = fewer
        effect = self._effect(self._stopping(domain, words), domain, alarms)
        return {"domain": domain, "words": words, "is_tried": True} | effect

    def other_setting(self, domain: str, alarms: Sequence[PastWarning]) -> Data:
        """The next stricter method or sensitivity, if there is one."""
        if self._setup.check_method == "keyword":
            draft = self._setup.with_method("ranked")
            return {"method": "ranked"} | self._effect(draft, domain, alarms)
        level = self._setup.vocabulary(domain).own_sensitivity or self._setup.sensitivity
        if level not in _LOWER_SENSITIVITY:
            return {"alarms": len(alarms), "ends": 0}
        change = {"sensitivity": _LOWER_SENSITIVITY[level]}
        return change | self._effect(self._draft(domain, change), domain, alarms)


def _ticking(warnings: Iterable[PastWarning], tick: Callable[[], None]) -> Iterator[PastWarning]:
    for warning in warnings:
        tick()  # lets the job be cancelled: by meaning, one step can take minutes
        yield warning


def is_safe_help(trial: Data) -> bool:
    return bool(trial.get("ends", 0) >= MIN_FALSE_ALARMS and not trial["loses"])


def suggestions_result(project: Project, asked: Data, progress: CountProgress) -> Data:
    """The `words` tried, best first, and `otherwise` a setting for each domain that none helps.

    Only false alarms that today's settings would still raise count. The others are counted by
    domain in `ended`. Domains are case-folded.
    """
    if len(latest_false_alarms(project)) < MIN_FALSE_ALARMS:
        return {"words": [], "otherwise": {}, "ended": {}}
    replayer = Replayer(project)
    dismissed = _ticking((w for w in replayer.warnings if not w.real), partial(progress, 0, 2))
    alarms = [warning for warning in dismissed if replayer.is_raised_today(warning)]
    causes = find_causes(((each.domain, each.matched_on) for each in alarms), replayer.current)
    steps = len(causes) + 2
    tried: dict[tuple[str, ...], Data] = {}
    for step, cause in enumerate(causes, 1):
        trial = _Trials(replayer, partial(progress, step, steps)).stopwords(
            cause.domain, cause.words, [alarms[place] for place in cause.alarms]
        )
        tried.setdefault((cause.domain, *sorted(trial["words"])), trial)
    helped = {trial["domain"] for trial in tried.values() if is_safe_help(trial)}
    by_domain = defaultdict(list)
    for alarm in alarms:
        by_domain[alarm.domain.casefold()].append(alarm)
    trials = _Trials(replayer, partial(progress, steps - 1, steps))
    ever = Counter(each.domain.casefold() for each in replayer.warnings if not each.real)
    return {
        "all_ended": not alarms,
        "ended": {
            domain: {"alarms": count, "count": ended}
            for domain, count in ever.items()
            if count >= MIN_FALSE_ALARMS and (ended := count - len(by_domain.get(domain, ())))
        },
        "words": sorted(tried.values(), key=lambda t: (not is_safe_help(t), -t["ends"])),
        "otherwise": {
            domain: trials.other_setting(domain, found)
            for domain, found in by_domain.items()
            if domain not in helped and len(found) >= MIN_FALSE_ALARMS
        },
    }
