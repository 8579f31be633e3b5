"""Makes the example project: a year in the life of a made-up booking app.

Its entries go through the real check, so its warnings can be replayed and tuned.
"""

import tomllib
from datetime import timedelta
from itertools import count
from pathlib import Path
from typing import Any

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from conflicts.capture import capture
from conflicts.checking import check_fields
from conflicts.judging.outcomes import Verdict
from conflicts.judging.recording import Actor, record_warnings
from conflicts.judging.reporting import Quote, Report, report
from conflicts.judging.verdicts import judge
from conflicts.sweeps.tasks import request_sweep, run_in_process
from conflicts.tuning.history import logging_changes
from decisions.accounts.members import add_alias
from decisions.comments.threads import post_comment, thread_of_entry
from decisions.documents.store import save_document
from decisions.ledger.append import append
from decisions.ledger.drafts import Draft
from decisions.ledger.lock import locked
from decisions.ledger.payloads import LINK_FIELDS, Fields
from decisions.ledger.sign_off import Approver, approval_line, approvers_line
from decisions.models import Project, Record
from decisions.notifications.inbox import follow_only
from decisions.projects import SettingsChange, create_domain, create_project, update_project

# No form accepts this account name, so it is never a real person's.
_APPROVER = "Finance (example)"
_DAYS_TO_DECIDE = 7
_ANSWERS = (
    ("object", "Would this need a paid seat for every teacher?"),
    ("approve", "Teachers stay free, so it costs studios nothing."),
)

_STORY = Path(__file__).parent / "example.toml"
# This name in the story becomes an alias of whoever creates the example.
_OWNER_ALIAS = "Leadership"
_CONTROL_KEYS = ("name", "ago", "comment", "verdict")
_DAYS_AHEAD = ("review_on", "due")
_SINGLE_LINKS = ("milestone", "completes")


def _request_sign_off(proposal: Record, owner: User) -> None:
    """Leaves a proposal waiting for the approval of whoever created the example."""
    project, locked_out = proposal.project, {"is_active": False, "password": make_password(None)}
    role, _ = User.objects.get_or_create(username=_APPROVER, defaults=locked_out)
    approvers = [Approver(user.pk, user.get_username()) for user in (role, owner)]
    day = project.today() + timedelta(days=_DAYS_TO_DECIDE)
    # Recorded as the made-up approver, since nobody is notified of their own action.
    append(project, [approvers_line(proposal, approvers, day, source="web")], user=role)
    for verdict, comment in _ANSWERS:
        append(
            project, [approval_line(proposal, _APPROVER, verdict, comment, source="web")], user=role
        )


def build_example(owner: User, zone: str = "") -> Project:
    story = tomllib.loads(_STORY.read_text("utf-8"))
    slugs = (f"example-{n}" if n > 1 else "example" for n in count(1))
    with transaction.atomic():
        slug = next(slug for slug in slugs if not Project.objects.filter(slug=slug).exists())
        project = create_project(slug=slug, name=story["name"], owner=owner, timezone=zone)
        for name in story["domains"]:
            create_domain(project, name)
        follow_only(project, owner, story["domains"][:1])
        builder = _StoryBuilder(project, owner)
        with locked(project):  # under the lock the check uses only rules, which is quick
            for step in sorted(story["steps"], key=lambda step: -step["ago"]):
                builder.apply(step)
            _request_sign_off(builder.records["attendance"], owner)
        if owner.get_username().casefold() != _OWNER_ALIAS.casefold():
            add_alias(project, _OWNER_ALIAS, owner)
        for path, text in story["documents"].items():
            save_document(project, path, text, user=owner)
        run_in_process(request_sweep(project, user=owner))
    for fields in story["paraphrases"] if project.check_method == "meaning" else ():
        capture(project, Draft(**fields), Actor.now(owner))
    return project


class _StoryBuilder:
    """Dates in the story count back from today, and its links use short names."""

    def __init__(self, project: Project, owner: User) -> None:
        self.project, self.owner = project, owner
        self.records: dict[str, Record] = {}

    def apply(self, step: dict[str, Any]) -> None:
        actor = Actor(self.owner, timezone.now() - timedelta(days=step["ago"]))
        if "settings" in step:
            with logging_changes(self.project, *actor):
                update_project(self.project, SettingsChange(**step["settings"]))
        elif "missed" in step:
            sides = [self.records[name] for name in step["missed"]]
            evidence = [Quote(quote=side.title, source=side.id) for side in sides]
            report(self.project, Report(**step, evidence=evidence), user=self.owner)
        else:
            self._record(step, actor)

    def _record(self, step: dict[str, Any], actor: Actor) -> None:
        line = self._entry(step)
        checked = line["type"] not in ("note", "retirement")
        warnings = check_fields(self.project, line).warnings if checked else []
        [record] = append(self.project, [line], user=self.owner)
        self.records[step.get("name", "")] = record
        if "comment" in step:
            comment = post_comment(thread_of_entry(record), step["comment"], author=self.owner)
            comment.created_at = actor.at
            comment.save(update_fields=["created_at"])
        verdict = dict(step.get("verdict", {"outcome": "false_positive"}))
        if "revisit_on" in verdict:
            verdict["revisit_on"] = self.project.today() + timedelta(days=verdict["revisit_on"])
        for conflict in record_warnings(record, warnings, actor, position=record.seq - 1).values():
            if verdict:
                judge(conflict, Verdict(**verdict), actor)

    def _entry(self, step: dict[str, Any]) -> Fields:
        ids = {name: record.id for name, record in self.records.items()}
        day = self.project.today() - timedelta(days=step["ago"])
        dated = {"timestamp": day.isoformat(), "source": step.get("source", "web")}
        if "retires" in step:
            return {"type": "retirement", "id": ids[step["retires"]], "reason": step["why"]} | dated
        number = self.project.records.filter(key__startswith=f"IRP-{day}").count() + 1
        fields: Fields = {"type": "decision", "id": f"IRP-{day}-{number:03d}"}
        fields |= {"confidence": "high", "tags": []}
        fields |= {name: value for name, value in step.items() if name not in _CONTROL_KEYS}
        fields["why"] = step.get("why", "").format_map(ids)
        for name in step.keys() & LINK_FIELDS:
            targets = [ids[target] for target in step[name]]
            fields[name] = targets[0] if name in _SINGLE_LINKS else targets
        for name in step.keys() & _DAYS_AHEAD:
            fields[name] = (day + timedelta(days=step[name])).isoformat()
        return fields | dated
