"""Pages for creating an account, and for its password, details and API tokens."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache

from decisions import limits
from decisions.accounts import links
from decisions.accounts.access import create_token, digest_of, projects_of
from decisions.accounts.forms import DetailsForm, JoinForm, NewAccountForm
from decisions.accounts.members import accept_invitation, switch_account
from decisions.errors import BadInput, NotFound
from decisions.jobs.queue import start_job
from decisions.ml.catalogue import has_runtime
from decisions.ml.status import INSTALL_JOB, download_size, models_installed
from decisions.models import Token
from decisions.web.forms import PlainForm, row_id
from decisions.web.guards import absolute_url, caller_from, secret_once, signed_in, user_of


class PersonForm(PlainForm):
    username = forms.CharField()
    action = forms.ChoiceField(
        choices=[(name, name) for name in ("reset", "activate", "deactivate")]
    )


def _sign_in(request: HttpRequest, user: User) -> None:
    login(request, user, backend=settings.USER_BACKEND)


def first_admin(request: HttpRequest) -> HttpResponse:
    key = request.GET.get("key", "")
    links.require_first_admin_key(key)
    form = NewAccountForm(request.POST or None)
    if has_runtime() and not models_installed():
        form.fields["meaning"] = forms.BooleanField(
            label=f"Check by meaning too (downloads {download_size()})",
            required=False,
            initial=True,
            help_text="Finds conflicts that are put in other words. Its models come from "
            "Hugging Face while you work, and no text leaves this machine.",
        )
    if form.is_valid():
        user = form.save(commit=False)
        links.save_first_admin(user, key)
        if form.cleaned_data.get("meaning"):
            start_job(None, INSTALL_JOB, {}, user=user)
        _sign_in(request, user)
        return redirect("home")
    context = {
        "form": form,
        "heading": "Welcome to irp-web",
        "lead": "Create the first account. It can make projects and invite everyone else.",
        "button": "Create my account",
    }
    return render(request, "accounts/form.html", context)


def join(request: HttpRequest) -> HttpResponse:
    key, user = request.GET.get("key", ""), caller_from(request).user
    try:
        invitation = links.invitation_for(key)
    except NotFound:
        return _closed_invitation(request, user, key)
    if user and invitation.is_shared and invitation.project.memberships.filter(user=user).exists():
        messages.info(request, f"You are a member of {invitation.project.name} already.")
        return redirect(invitation.project)
    posted = request.POST if request.method == "POST" else None
    form = (
        JoinForm(posted, user, invitation.address)
        if user
        else NewAccountForm(posted, invitation=invitation)
    )
    if form.is_valid():
        with transaction.atomic():
            member = form.save()
            accept_invitation(invitation, member)
        if not user:
            _sign_in(request, member)
        request.session[f"joined:{invitation.digest}"] = invitation.project_id
        return redirect(invitation.project)
    return render(request, "accounts/join.html", {"form": form, "invitation": invitation})


def _closed_invitation(request: HttpRequest, user: User | None, key: str) -> HttpResponse:
    """A used invitation is deleted, so only the session knows who used it."""
    joined = request.session.get(f"joined:{digest_of(key)}")
    if user and joined and (project := projects_of(user).filter(pk=joined).first()):
        messages.info(request, f"You are a member of {project.name} already.")
        return redirect(project)
    context = {
        "title": "This invitation is no longer open",
        "detail": "It has been used or withdrawn, or has expired. "
        "If you joined with it, go to your projects. If not, ask for a new one.",
    }
    return render(request, "server/failure.html", context, status=NotFound.status)


def reset_password(request: HttpRequest) -> HttpResponse:
    key = request.GET.get("key", "")
    user = links.user_to_reset(request.GET.get("user", ""), key)
    form = SetPasswordForm(user, request.POST or None)
    if form.is_valid():
        _sign_in(request, form.save())
        messages.success(request, "Your password is changed.")
        return redirect("home")
    context = {"form": form, "heading": f"A new password for {user}", "button": "Set password"}
    if maker := links.maker_of_reset(key):
        context["lead"] = f"{maker} made this link."
    return render(request, "accounts/form.html", context)


@signed_in
def change_password(request: HttpRequest) -> HttpResponse:
    form = PasswordChangeForm(user_of(request), request.POST or None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is changed.")
        return redirect("tokens")
    context = {"form": form, "heading": "Change your password", "button": "Change password"}
    return render(request, "accounts/form.html", context)


@signed_in
@never_cache
def people(request: HttpRequest) -> HttpResponse:
    """For site admins only, since a reset link gives access to all of an account's projects."""
    admin = caller_from(request).require_superuser()
    context: dict[str, object] = {}
    if request.method == "POST":
        form = PersonForm(request.POST)
        if not form.is_valid():
            raise BadInput("Choose a person, and one of the buttons beside their name.")
        person = get_object_or_404(User, username=form.cleaned_data["username"])
        if form.cleaned_data["action"] != "reset":
            switch_account(person, on=form.cleaned_data["action"] == "activate", by=admin)
            return redirect("people")
        link = secret_once(request, lambda: links.reset_link(person, made_by=admin))
        if link is None:
            messages.info(
                request, f"The link for {person} is made already, and is not shown again."
            )
            return redirect("people")
        context |= {"link": absolute_url(request, link), "person": person}
    context["people"] = User.objects.order_by("username").prefetch_related("memberships__project")
    return render(request, "accounts/people.html", context)


class TokenForm(PlainForm):
    name = forms.CharField(label="What is it for?", max_length=limits.NAME_CHARS)
    scope = forms.ChoiceField(label="Access", choices=Token.Scope.choices, initial="read")

    def __init__(self, user: User, data: QueryDict | None = None) -> None:
        super().__init__(data)
        self.fields["project"] = forms.ModelChoiceField(
            projects_of(user), label="Project", required=False, empty_label="All my projects"
        )


@signed_in
@never_cache
def tokens(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    if "revoke" in request.POST:
        user.tokens.filter(pk=row_id(request.POST, "revoke")).delete()
        messages.success(request, "The token is revoked.")
        return redirect("tokens")
    details = DetailsForm(user, request.POST if "full_name" in request.POST else None)
    if details.saved():
        messages.success(request, "Your details are saved.")
        return redirect("tokens")
    form, secret = TokenForm(user, None if details.is_bound else request.POST or None), None
    if form.is_valid():
        wanted = {name: form.cleaned_data[name] for name in ("name", "scope", "project")}
        secret = secret_once(request, lambda: create_token(user, **wanted))
        if secret is None:
            messages.info(
                request,
                "That token is made already, and is not shown again. "
                "If you did not copy it, revoke it and create another.",
            )
            return redirect("tokens")
        form = TokenForm(user)
    own_tokens = user.tokens.select_related("project").order_by("-created_at")
    context = {"details": details, "form": form, "secret": secret, "tokens": own_tokens}
    return render(request, "accounts/tokens.html", context)
