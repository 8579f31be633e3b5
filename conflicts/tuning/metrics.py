"""The false-positive rate of warnings, with its breakdowns and weekly chart."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

from django.db.models import Count, DateField, QuerySet
from django.db.models.functions import TruncWeek

from conflicts.engine.setup import Setup
from conflicts.engine_inputs import setup_of
from conflicts.models import Conflict, SettingsVersion
from conflicts.tuning.history import check_settings, last_change, tunes_the_check, values_before
from conflicts.tuning.settings import Domains, spellings_of
from decisions.models import Project
from decisions.queries import prepared

_TUNING_THRESHOLD = 0.5
# With fewer, a rate is too unsure to act on or to chart.
ENOUGH_VERDICTS = 10
_Z = 1.96
LATEST_VERSIONS = 50  # listed in the history, and searched for an earlier rate

_WIDTH, _LEFT, _TOP, _HEIGHT = 720, 44, 22, 140
_MIN_WEEKS, _MAX_WEEKS = 8, 52
# With fewer, most weeks hold a verdict or two, and the line only jumps between 0% and 100%.
VERDICTS_FOR_A_CHART = 30


@dataclass
class Rate:
    warnings: int = 0
    judged: int = 0
    false_positives: int = 0

    def count(self, verdict: str, times: int = 1) -> None:
        self.warnings += times
        self.judged += times * bool(verdict)
        self.false_positives += times * (verdict == Conflict.Verdict.FALSE)

    def __add__(self, other: "Rate") -> "Rate":
        return Rate(
            self.warnings + other.warnings,
            self.judged + other.judged,
            self.false_positives + other.false_positives,
        )

    @property
    def rate(self) -> float | None:
        return self.false_positives / self.judged if self.judged else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """Wilson's 95% interval, which is accurate for small counts and near 0 or 1."""
        if self.rate is None:
            return None
        n, p = self.judged, self.rate
        middle = p + _Z**2 / (2 * n)
        spread = _Z * math.sqrt(p * (1 - p) / n + _Z**2 / (4 * n**2))
        scale = 1 + _Z**2 / n
        return max(0.0, (middle - spread) / scale), min(1.0, (middle + spread) / scale)

    @property
    def has_enough_verdicts(self) -> bool:
        return self.judged >= ENOUGH_VERDICTS

    @property
    def needs_tuning(self) -> bool:
        return self.has_enough_verdicts and (self.rate or 0) >= _TUNING_THRESHOLD

    def as_json(self) -> dict[str, Any]:
        return {
            "warnings": self.warnings,
            "judged": self.judged,
            "false_positives": self.false_positives,
            "false_positive_rate": self.rate,
            "confidence_interval": self.interval,
        }


def _counts(warnings: QuerySet[Conflict]) -> QuerySet[Conflict, tuple[str, int, str, int]]:
    return warnings.values_list("domain", "settings", "verdict").annotate(n=Count("*"))


@prepared
def _check_counts(project: Project) -> QuerySet[Conflict, tuple[str, int, str, int]]:
    return _counts(Conflict.objects.filter(project=project, origin="check"))


@prepared
def _settings_values(project: Project, pks: set[int]) -> QuerySet[SettingsVersion, tuple[int, Any]]:
    return SettingsVersion.objects.filter(project=project, pk__in=pks).values_list("pk", "values")


@prepared
def _latest_versions(project: Project) -> QuerySet[SettingsVersion]:
    changes = SettingsVersion.objects.filter(project=project).exclude(summary="")
    return changes.order_by("-revision")[:LATEST_VERSIONS]


class EarlierRate(NamedTuple):
    rate: Rate
    until: datetime  # when its settings were changed


class RatesBySettings:
    """A rate belongs to the settings under which its warnings were raised.

    Settings are compared by value and for each domain. So a revert brings its rate back, and a
    change to one domain leaves the others' warnings counted. A verdict's own date is ignored.
    """

    def __init__(self, project: Project, warnings: QuerySet[Conflict] | None = None) -> None:
        self._project = project
        counts = _check_counts(project) if warnings is None else list(_counts(warnings))
        versions = _settings_values(project, {row[1] for row in counts}) if counts else []
        setups = {pk: Setup(values) for pk, values in versions}
        read = cache(lambda version, domain: check_settings(setups[version], domain))
        self._rates: dict[str, dict[Hashable, Rate]] = defaultdict(lambda: defaultdict(Rate))
        for domain, version, verdict, times in counts:
            self._rates[domain.casefold()][read(version, domain)].count(verdict, times)

    def under(self, setup: Setup, domain: str = "") -> Rate:
        """For one domain, or else for them all."""
        keys = [domain.casefold()] if domain else list(self._rates)
        return sum((self.of_domain(setup, key) for key in keys), Rate())

    def of_domain(self, setup: Setup, domain: str) -> Rate:
        """Here, "" stands for the warnings that have no domain."""
        return self._rates.get(domain.casefold(), {}).get(check_settings(setup, domain), Rate())

    def earlier(self, setup: Setup, domain: str | None = None) -> EarlierRate | None:
        """The last known rate, to show until `setup` has enough verdicts of its own.

        For a domain as `of_domain` takes it, or with None for them all.
        """
        measure = self.under if domain is None else partial(self.of_domain, domain=domain)
        keys = self._rates if domain is None else [domain.casefold()]
        ever = sum(rate.judged for key in keys for rate in self._rates.get(key, {}).values())
        now = measure(setup)
        if now.has_enough_verdicts or ever == now.judged:
            return None
        best, most = None, now.judged
        for before, changed_at in self._earlier_setups:
            if (rate := measure(before)).judged > most:
                best, most = EarlierRate(rate, changed_at), rate.judged
            if rate.has_enough_verdicts:
                break
        return best

    @cached_property
    def latest_versions(self) -> list[SettingsVersion]:
        """The logged changes, newest first."""
        return _latest_versions(self._project)

    @cached_property
    def _earlier_setups(self) -> list[tuple[Setup, datetime]]:
        return [(Setup(values_before(each)), each.changed_at) for each in self.latest_versions]

    def ever(self) -> dict[str, Rate]:
        """Under any settings, by the domain's case-folded name."""
        return {key: sum(rates.values(), Rate()) for key, rates in self._rates.items()}


def current_rate(project: Project) -> Rate:
    """The check's rate under the settings that it has now."""
    return RatesBySettings(project).under(setup_of(project))


def _rates(counts: Iterable[tuple[Any, str, int]]) -> dict[Any, Rate]:
    """From counts by key and verdict."""
    rates: dict[Any, Rate] = defaultdict(Rate)
    for key, verdict, times in counts:
        rates[key].count(verdict, times)
    return dict(sorted(rates.items()))


def _counted(conflicts: QuerySet[Conflict], key: Any) -> Iterable[tuple[Any, str, int]]:
    return conflicts.values_list(key, "verdict").annotate(times=Count("*"))


class Metrics:
    """The database does the counting, so no conflict is loaded."""

    def __init__(
        self, project: Project, *, domain: str = "", origin: str = "check", method: str = ""
    ) -> None:
        scoped = project.conflicts.all()
        if domain:
            scoped = scoped.filter(domain__in=spellings_of(project, domain))
        warnings = scoped.filter(origin=origin).exclude(origin="person")
        self._warnings = warnings.filter(method=method) if method else warnings
        self.project, self._domain = project, domain
        self.missed = scoped.filter(origin="person").exclude(verdict="false").count()
        self.total = self.by("origin").get(origin, Rate())

    @cached_property
    def domains(self) -> Domains:
        return Domains(self.project)

    @cached_property
    def current(self) -> Rate:
        return RatesBySettings(self.project, self._warnings).under(setup_of(self.project))

    @cached_property
    def waiting(self) -> int:
        """Open warnings without a verdict. Those that closed by themselves don't count."""
        return self._warnings.filter(verdict="").unsettled().count()

    def by(self, column: str) -> dict[str, Rate]:
        counts = _counted(self._warnings, column)
        if column == "domain":
            return _rates((self.domains.name_of(name), verdict, n) for name, verdict, n in counts)
        return _rates(counts)

    def by_word(self) -> dict[str, Rate]:
        """Judged words, those behind the most false positives first."""
        lists = _counted(self._warnings.exclude(verdict=""), "matched_on")
        words = _rates((word, verdict, times) for each, verdict, times in lists for word in each)
        return dict(
            sorted(words.items(), key=lambda item: (-item[1].false_positives, item[1].judged))
        )

    def by_week(self) -> dict[date, Rate]:
        """By the Monday of the week in which each warning was raised."""
        week = TruncWeek("created_at", output_field=DateField(), tzinfo=self.project.zone)
        return _rates(_counted(self._warnings, week))

    def as_json(self) -> dict[str, Any]:
        def listed(name: str, rates: dict[Any, Rate]) -> list[dict[str, Any]]:
            return [{name: key} | rate.as_json() for key, rate in rates.items()]

        change = last_change(self.project, self._domain)
        since = self.current.as_json() | {
            "needs_tuning": self.current.needs_tuning,
            "changed_at": change.changed_at if change else None,
            "change": change.summary if change else None,
        }
        return self.total.as_json() | {
            "since_last_change": since,
            "missed": self.missed,
            "needs_tuning": self.total.needs_tuning,
            "words": [
                {"word": word, "judged": rate.judged, "false_positives": rate.false_positives}
                for word, rate in self.by_word().items()
            ],
            **{f"{name}s": listed(name, self.by(name)) for name in ("domain", "method", "kind")},
            "weeks": listed("week", self.by_week()),
        }


def monday_of(day: date) -> date:
    return day - timedelta(days=day.weekday())


def _y(rate: float) -> int:
    return round(_TOP + _HEIGHT * (1 - rate))


def weekly_chart(metrics: Metrics) -> dict[str, Any] | None:
    """Coordinates for the SVG chart of the weekly rate."""
    project = metrics.project
    rates = {week: rate for week, rate in metrics.by_week().items() if rate.judged}
    if not rates:
        return None
    last = monday_of(project.today())
    count = min(_MAX_WEEKS, max(_MIN_WEEKS, (last - min(rates)).days // 7 + 1))
    step = (_WIDTH - _LEFT - 16) / count
    places = {
        last - timedelta(weeks=count - 1 - n): round(_LEFT + step * (n + 0.5)) for n in range(count)
    }
    points = [
        {"week": week, "x": places[week], "rate": rate, "y": _y(rate.rate or 0)}
        | dict(zip(("low", "high"), map(_y, rate.interval or ()), strict=True))
        for week, rate in rates.items()
        if week in places
    ]
    changes = [
        {"x": places[week], "version": version}
        for version in project.settings_versions.exclude(summary="").defer("values")
        if tunes_the_check(version.differences)
        and (week := monday_of(version.changed_at.astimezone(project.zone).date())) in places
    ]
    return {
        "points": points,
        "changes": changes,
        "grid": [{"y": _y(share / 100), "label": f"{share}%"} for share in (0, 50, 100)],
        "labels": list(places.items())[:: max(1, count // 6)],
    }
