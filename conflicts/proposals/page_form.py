"""Everything that the proposal page submits, read as one form.

It joins the entry's fields (`ProposalForm` or `PlanForm`), the approvers, and the verdicts in the
check panel, and turns them into a `Submission`.
"""

from contextlib import suppress
from typing import Any, Self

from django.http import HttpRequest, QueryDict

from conflicts.judging.effects import is_someone_elses
from conflicts.models import NotesDraft
from conflicts.plan.forms import PlanForm, replacing_values
from conflicts.plan.plan import plan_of
from conflicts.proposals import check_panel
from conflicts.proposals.forms import (
    STARTS,
    ProposalForm,
    starting_point,
    values_from,
    with_domain_taken,
)
from conflicts.proposals.notes.forms import draft_in_form, proposal_values
from conflicts.proposals.sign_off.views import ApproversForm
from conflicts.proposals.submission import Submission
from decisions.accounts.access import Access
from decisions.errors import BadInput, Refusal, Stale
from decisions.ledger.append import name_of
from decisions.ledger.guard import AwaitingApproval
from decisions.ledger.identity import author_entry
from decisions.ledger.lookup import at, find, find_all
from decisions.ledger.payloads import PLAN_TYPES
from decisions.ledger.sign_off import sign_off_of
from decisions.models import Record
from decisions.web.guards import form_token, take_draft


class ProposalPageForm:
    def __init__(
        self,
        access: Access,
        data: QueryDict | None,
        *,
        posted: QueryDict,
        query: QueryDict,
        token: str,
        notes_draft: NotesDraft | None = None,
    ) -> None:
        """`data` fills the fields. It is what was posted, or else a saved draft."""
        self._access, self._query, self._posted, self._token = access, query, posted, token
        self._start = starting_point(access.project, query)
        self.entry = self._entry_form(with_domain_taken(data))
        self.notes_draft = notes_draft
        if self.notes_draft:
            self.entry.initial.update(proposal_values(self.notes_draft))
        self.approvers = ApproversForm(data, access.project)
        if self._start and self._start[0] == "revises":
            self.approvers.start_from(sign_off_of(self._start[1]))
        # The button that was pressed: an entry's type, or "ask-N" for "Ask the owner".
        self._button = posted.get("record", "")
        # Whoever names approvers means to wait for them, even if they press "Record decision".
        is_held_for_sign_off = (
            self._button == "decision"
            and self.approvers.is_used()
            and check_panel.can_ask(self.entry)
        )
        self._type = "proposal" if is_held_for_sign_off else self._button
        self._awaited: Record | None = None

    @classmethod
    def for_request(cls, request: HttpRequest, access: Access) -> Self:
        return cls(
            access,
            request.POST if request.method == "POST" else take_draft(request),
            posted=request.POST,
            query=request.GET,
            token=form_token(request),
            notes_draft=draft_in_form(request, access),
        )

    def _entry_form(self, data: QueryDict | None) -> ProposalForm:
        project, start = self._access.project, self._start
        linked = {name: self._query.get(name, "") for name in ("what", "domain")}
        initial: dict[str, Any] = values_from(*start) if start else linked
        if target := self._added_target():
            initial["supersedes"] = [initial["supersedes"], target.id]
        type = start[1].type if start else self._query.get("type", "")
        if type not in PLAN_TYPES:
            form = ProposalForm(data, initial=initial)
        elif start and start[0] != "supersedes":
            raise BadInput(f"A {type} is changed by replacing it.")
        else:
            plan = plan_of(project)
            initial = replacing_values(start[1], plan) if start else initial
            form = PlanForm(data, initial=initial | {"type": type}, type=type, plan=plan)
        form.project = project
        if start:
            form.start_from(*start)
            if start[0] == "supersedes" and self._is_someone_elses(start[1]):
                form.ask_for_reason(start[1])
        return form

    def _is_someone_elses(self, record: Record) -> bool:
        return is_someone_elses(record, self._access.user)

    def _replaced(self) -> list[Record]:
        """What the draft replaces, by its links or by a verdict beside a warning."""
        project, posted = self._access.project, check_panel.without_outdated_verdicts(self._posted)
        verdicts = check_panel.verdicts_from(posted)
        seqs = [seq for seq, verdict in verdicts.items() if verdict.outcome == "withdraw"]
        linked = find_all(project, self.entry.cleaned_data.get("supersedes") or [])
        return [*linked.values(), *project.records.readable().filter(seq__in=seqs)]

    def _explains_replacing(self) -> bool:
        """A proposal or a reinstated decision brings its own reason and owner."""
        if self._start and self._start[0] in ("accepts", "reinstates"):
            return True
        with suppress(BadInput):  # an incomplete verdict, which `submission` reports
            if other := next(filter(self._is_someone_elses, self._replaced()), None):
                self.entry.require_reason_and_owner(other, self._default_owner())
        return not self.entry.errors

    def _default_owner(self) -> str:
        """Whoever fills in the form, but a waiting proposal stays its proposer's."""
        waiting = self._waiting_proposal()
        return name_of((waiting and author_entry(waiting).user) or self._access.user)

    def _waiting_proposal(self) -> Record | None:
        """The proposal of which this is a new version, if any."""
        start = self._start
        is_revised = start and start[0] == "supersedes" and start[1].type == "proposal"
        return start[1] if start and is_revised else None

    def _added_target(self) -> Record | None:
        """The decision that a waiting proposal is being changed to replace."""
        id = self._query.get("replacing", "")
        return find(self._access.project, id) if id and self._waiting_proposal() else None

    @property
    def plan_type(self) -> str:
        """Empty unless the page is for a part of the plan, such as a task."""
        return self.entry.type if isinstance(self.entry, PlanForm) else ""

    def is_ready_to_record(self) -> bool:
        if not (self._type and self.entry.is_valid() and self.approvers.suits(self._type)):
            return False
        return bool(self.plan_type) or self._explains_replacing()

    def asked_about(self) -> Record | None:
        """The earlier entry whose "Ask the owner" button was pressed, if any."""
        return check_panel.asked_about(self._access.project, self.entry, self._posted)

    def submission(self, source: str = "web") -> Submission:
        earlier, user = self.asked_about(), self._access.user
        defaults = {"type": "proposal" if earlier else self._type}
        if defaults["type"] == "decision" and user:
            defaults["confirmed_by"] = user.get_username()
        draft = self.entry.draft(**defaults).model_copy(update={"source": source})
        posted = check_panel.without_outdated_verdicts(self._posted)
        verdicts = check_panel.verdicts_from(posted)
        if earlier:
            verdicts = check_panel.while_asking(verdicts, earlier)
        return Submission(
            draft=draft,
            form_token=self._token,
            verdicts=verdicts,
            missed=check_panel.misses_from(posted, verdicts),
            without_takeover=check_panel.positions_in(posted, "afresh"),
            edited_since_check=check_panel.is_edited_since_check(posted),
            approvers=self.approvers.approver_list() if self.approvers.is_used() else None,
            started_from=self._start[1] if self._start else None,
            changes_seen=self.entry.cleaned_data.get("seen"),
            notes_draft=self.notes_draft,
            revises=self._start[1] if self._start and self._start[0] == "revises" else None,
            why_back=self.entry.cleaned_data.get("why_back", "") if draft.reinstates else "",
        )

    def refuse(self, refusal: Refusal) -> None:
        """Show the refusal. If the earlier entry has changed, untouched fields follow it."""
        if self._start and isinstance(refusal, Stale):
            link, earlier = self._start
            self._start = link, at(self._access.project, earlier.seq)
            self.entry = self._entry_form(self.entry.rebased_data(*self._start))
        self.entry.refuse(refusal)
        self._awaited = refusal.proposal if isinstance(refusal, AwaitingApproval) else None

    def context(self) -> dict[str, Any]:
        start = self._start
        if not (start or self.entry.is_bound):
            self.entry.fields["what"].widget.attrs["autofocus"] = True
        return {
            "heading": self._heading(),
            "form": self.entry,
            "awaited": self._awaited,
            "notes_draft": self.notes_draft,
            "approvers": self.approvers if self._can_name_approvers() else None,
            "start": start and start[1],
            "revises_waiting": bool(self._waiting_proposal()),
            "was_refused": bool(self._button),
        }

    def _heading(self) -> str:
        if self._start:
            link, record = self._start
            name = f"#{record.number}" if record.number else f"a {record.type}"
            if target := self._added_target():
                return f"Make {name} replace {target.short_name}"
            return f"{STARTS[link][0]} {name}"
        if self._access.can_contribute:
            return f"New {self.plan_type or 'decision'}"
        return f"Check a {self.plan_type}" if self.plan_type else "Check an idea"

    def _can_name_approvers(self) -> bool:
        """Accepting and reinstating make a decision, and a revised proposal keeps its approvers."""
        start, approvers = self._start, self.approvers
        is_continued = start and start[1].type == "proposal" and start[0] != "revises"
        if is_continued or (start and start[0] == "reinstates"):
            return False
        return self._access.can_contribute and (len(approvers.members) > 1 or approvers.is_used())
