"""Making accounts and setting passwords, by links that need no mail server."""

from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from decisions.accounts import links
from decisions.accounts.members import accept_invitation
from decisions.errors import BadInput
from decisions.views.guards import absolute_url, caller_from, signed_in, user_of


def _sign_in(request: HttpRequest, user: User) -> None:
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")


def _account_form(request: HttpRequest) -> UserCreationForm:
    form: UserCreationForm = UserCreationForm(request.POST or None)
    form.fields["username"].help_text = "Shown beside everything that you record. No spaces."
    form.fields["password1"].help_text = "At least 8 characters, and not a common password."
    form.fields["password2"].help_text = ""
    return form


def first_admin(request: HttpRequest) -> HttpResponse:
    key = request.GET.get("key", "")
    links.require_first_admin_key(key)
    form = _account_form(request)
    if form.is_valid():
        user = form.save(commit=False)
        links.save_first_admin(user, key)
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
    invitation = links.invitation_for(request.GET.get("key", ""))
    user = caller_from(request).user
    form = None if user else _account_form(request)
    if request.method == "POST" and (form is None or form.is_valid()):
        with transaction.atomic():
            member = form.save() if form else user_of(request)
            accept_invitation(invitation, member)
        if form:
            _sign_in(request, member)
        return redirect(invitation.project)
    return render(request, "accounts/join.html", {"form": form, "invitation": invitation})


def reset_password(request: HttpRequest) -> HttpResponse:
    user = links.user_to_reset(request.GET.get("user", ""), request.GET.get("key", ""))
    form = SetPasswordForm(user, request.POST or None)
    if form.is_valid():
        _sign_in(request, form.save())
        messages.success(request, "Your password is changed.")
        return redirect("home")
    context = {"form": form, "heading": f"A new password for {user}", "button": "Set password"}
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
def people(request: HttpRequest) -> HttpResponse:
    """For site admins alone: a reset link opens every project that its account is in."""
    admin = caller_from(request).require_superuser()
    context: dict[str, object] = {}
    if request.method == "POST":
        person = get_object_or_404(User, username=request.POST.get("username", "").strip("\0"))
        if request.POST.get("action") == "reset":
            context = {"link": absolute_url(request, links.reset_link(person)), "person": person}
        elif person == admin:
            raise BadInput("You cannot switch off your own account.")
        else:
            person.is_active = request.POST.get("action") == "activate"
            person.save(update_fields=["is_active"])
            return redirect("people")
    context["people"] = User.objects.order_by("username").prefetch_related("memberships__project")
    return render(request, "accounts/people.html", context)
