"""Creating projects and domains, and changing their settings."""

import re
from functools import cache
from typing import Annotated, Literal
from zoneinfo import available_timezones

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictBool, StrictInt

from decisions import limits
from decisions.accounts.people import members_of
from decisions.errors import BadInput, Stale
from decisions.ledger import payloads
from decisions.ledger.append import append
from decisions.ledger.derive import drop_indexes, rebuild
from decisions.ledger.derived_values import DERIVED_VERSION
from decisions.ledger.drafts import Name, Names
from decisions.ledger.lock import locked
from decisions.ledger.protection import (
    domain_approvers,
    domains_of_proposal,
    required_approvers_line,
)
from decisions.ledger.sign_off import sign_offs_at
from decisions.ml import language_model
from decisions.ml.status import models_being_installed, models_installed, require_models
from decisions.models import Domain, Membership, Project, Role
from decisions.search.index_cache import ledger_view
from decisions.text.languages import LANGUAGES, default_stopwords, language_code


@cache
def time_zones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


def _known_zone(name: str) -> str:
    if name not in time_zones():
        raise ValueError("give a time zone's name, such as Europe/Berlin")
    return name


def _known_language(name: str) -> str:
    if language_code(name.lower()) not in LANGUAGES:
        raise ValueError(f"choose one of {', '.join(LANGUAGES)}")
    return name.lower()


def tidy_words(words: list[str]) -> list[str]:
    return sorted({" ".join(word.lower().split()) for word in words} - {""})


CheckMethod = Literal["ranked", "keyword", "meaning", "language_model"]
Words = Annotated[list[Name], Field(max_length=limits.VOCABULARY_ITEMS), AfterValidator(tidy_words)]


class SettingsChange(BaseModel):
    """The settings to change. Those left out stay as they are."""

    model_config = ConfigDict(extra="forbid")

    name: Annotated[Name, Field(min_length=1)] = ""
    window_size: Annotated[StrictInt, Field(ge=1, le=limits.WINDOW_SIZE)] = 10
    check_method: CheckMethod = "ranked"
    check_scope: Literal["all", "window"] = "all"
    sensitivity: Literal["low", "normal", "high"] = "normal"
    stopwords: Words = []
    language: Annotated[str, AfterValidator(_known_language)] = "en"
    timezone: Annotated[str, AfterValidator(_known_zone)] = "UTC"
    public: StrictBool = False
    weekly_sweep: StrictBool = False
    show_plan: StrictBool = Field(default=False, description="A plan with entries always shows.")
    priority_ladder: Names = Field(default=[], description="Categories, the highest first.")


def settings_of(project: Project) -> dict[str, object]:
    return {name: getattr(project, name) for name in SettingsChange.model_fields}


def create_project(
    *, slug: str, name: str = "", owner: User | None = None, timezone: str = ""
) -> Project:
    """`timezone` comes from the browser, so an unknown one falls back to UTC."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,60}", slug):
        raise BadInput("takes 1 to 60 letters, digits, hyphens or underscores.", field="slug")
    if len(name) > limits.NAME_CHARS:
        raise BadInput(f"takes at most {limits.NAME_CHARS} characters.", field="name")
    by_meaning = models_installed() or models_being_installed()
    try:
        with transaction.atomic():
            project = Project.objects.create(
                slug=slug,
                name=payloads.text(name).strip() or slug,
                timezone=timezone if timezone and timezone in time_zones() else "UTC",
                check_method="meaning" if by_meaning else "ranked",
                derived_version=DERIVED_VERSION,
            )
            if owner:
                Membership.objects.create(project=project, user=owner, role=Role.ADMIN)
    except IntegrityError:
        raise Stale(f"is taken: a project called {slug} exists already.", field="slug") from None
    return project


def update_project(project: Project, change: SettingsChange) -> None:
    values = change.model_dump(exclude_unset=True)
    with locked(project):
        if values.get("check_method") == "meaning" != project.check_method:
            require_models()
        if values.get("check_method") == language_model.METHOD:
            # Naming the method is the admin's agreement to the host that is set up now.
            target = language_model.require_endpoint(field="check_method")
            values["language_model_host"] = target.host
        before = (language_code(project.language), project.timezone)
        language = language_code(values.get("language", project.language))
        if language != before[0] and values.get("stopwords") in (None, project.stopwords):
            own = set(project.stopwords) - set(default_stopwords(project.language))
            values["stopwords"] = sorted(own.union(default_stopwords(language)))
        for name, value in values.items():
            setattr(project, name, value)
        project.revision += 1
        project.save(update_fields=[*values, "revision"])
        if (language, project.timezone) != before:
            rebuild(project)  # stems and local days are derived from these two


def domain_spelling(project: Project, typed: str, *, besides: int = 0) -> str:
    """A typed domain as the project spells it already, in whatever case it was typed.

    The entry at `besides` may respell a domain that no other entry has.
    """
    name = " ".join(typed.split())
    key = name.casefold()
    if not name or key in project.domain_names:
        return project.domain_names.get(key, name)
    view = ledger_view(project)
    seqs, _ = view.index.facets["domain"].lookup(key, view.head)
    return view.index.labels["domain"][key] if (seqs != besides).any() else name


def create_domain(project: Project, name: str) -> Domain:
    """The domain of this name in any letter case, made if it is new."""
    name = " ".join(name.split())
    if not 0 < len(name) <= limits.NAME_CHARS or not name.strip("."):
        takes = f"takes 1 to {limits.NAME_CHARS} characters."
        raise BadInput(f"A domain's 'name' {takes}").on_pages(f"A domain's name {takes}")
    with locked(project):
        domain, created = project.domains.get_or_create(
            key=name.casefold(), defaults={"name": lambda: domain_spelling(project, name)}
        )
        if created:
            vars(project).pop("domain_names", None)
            drop_indexes(project)  # entries tagged with its name now belong to it
    return domain


def approver_names(project: Project, domain: str) -> list[str]:
    """Those whom an admin named for the domain, including any who have since left."""
    if not (accounts := project.domain_approvers.get(domain.casefold())):
        return []
    return sorted(User.objects.filter(pk__in=accounts).values_list("username", flat=True))


def protect_domain(
    project: Project, domain: Domain, names: list[str], *, user: User | None
) -> None:
    """Set a domain's approvers, also on the proposals that wait there. No names unprotect it."""
    with locked(project):
        members = members_of(project).values_list("username", flat=True)
        if unknown := set(names).difference(members, approver_names(project, domain.name)):
            problem = f"names {min(unknown)}, who is not a member of this project."
            raise BadInput(problem, field="approvers")
        accounts = sorted(User.objects.filter(username__in=names).values_list("pk", flat=True))
        former = project.domain_approvers.get(domain.key, [])
        if accounts == former:
            return
        seqs = sorted(project.records.waiting().values_list("seq", flat=True))
        waiting = list(sign_offs_at(project, seqs))
        were_here = {s.proposal.seq for s in waiting if domain.name in domains_of_proposal(s)}
        if former:  # with the admins, if they were standing in
            former = [*former, *(each.account for each in domain_approvers(project, [domain.name]))]
        protected = project.domain_approvers | {domain.key: accounts}
        project.domain_approvers = {key: each for key, each in protected.items() if each}
        project.revision += 1
        project.save(update_fields=["domain_approvers", "revision"])
        for sign_off in waiting:
            # Lifting the protection leaves a proposal with those who were asked.
            without = former if accounts and sign_off.proposal.seq in were_here else []
            if line := required_approvers_line(sign_off, without=without):
                append(project, [line], user=user)
