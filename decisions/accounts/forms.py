"""The forms that take an account's full name and e-mail address."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.http import QueryDict

from decisions.accounts import people
from decisions.errors import BadInput
from decisions.models import Invitation
from decisions.web.forms import PlainForm


def _full_name_field() -> forms.CharField:
    return forms.CharField(
        required=False,
        max_length=people.FULL_NAME_CHARS,
        widget=forms.TextInput({"autocomplete": "name"}),
        help_text="Optional. Members see it, and the public does not.",
    )


def _address_field() -> forms.EmailField:
    return forms.EmailField(
        label="E-mail address",
        required=False,
        max_length=people.ADDRESS_CHARS,
        widget=forms.EmailInput({"autocomplete": "email"}),
        help_text="Optional, for this site's mail. Only site admins see it.",
    )


def _password_field(help_text: str) -> forms.CharField:
    return forms.CharField(
        label="Current password",
        required=False,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
        help_text=help_text,
    )


@contextmanager
def _as_validation_error() -> Iterator[None]:
    try:
        yield
    except BadInput as refusal:
        raise forms.ValidationError(str(refusal)) from None


class NewAccountForm(UserCreationForm):
    full_name = _full_name_field()
    email = _address_field()
    field_order = ["username", "full_name", "email"]

    def __init__(self, data: QueryDict | None, *, invitation: Invitation | None = None) -> None:
        address = invitation.address if invitation else ""
        # Without an address, `invitee` is the admin's label for a link, such as "Design team".
        name = invitation.invitee if invitation and address else ""
        super().__init__(data, initial={"email": address, "full_name": name})
        self._joining = invitation.project if invitation else None
        self.fields["username"].help_text = "Shown beside everything that you record. No spaces."
        self.fields["password1"].help_text = "At least 8 characters, and not a common password."
        self.fields["password2"].help_text = ""

    def clean_username(self) -> str:
        name: str = super().clean_username()
        with _as_validation_error():
            people.require_free_account_name(name or "", joining=self._joining)
        return name

    def clean_full_name(self) -> str:
        with _as_validation_error():
            typed = self.cleaned_data["full_name"]
            return people.checked_full_name(User(), typed, joining=self._joining)

    def clean_email(self) -> str:
        """The invitation's address stands unless the person changed or emptied it."""
        return str(self.cleaned_data["email"] if "email" in self.data else self.initial["email"])

    def save(self, commit: bool = True) -> User:
        self.instance.first_name = self.cleaned_data["full_name"]
        self.instance.email = self.cleaned_data["email"]
        user: User = super().save(commit)
        return user


class JoinForm(PlainForm):
    """Offers an invitation's address to an account that has none.

    It is never taken unasked: an admin typed it, and whoever holds it can reset the password.
    """

    def __init__(self, data: QueryDict | None, user: User, address: str) -> None:
        super().__init__(data)
        self._user, self._address = user, address
        if address and not user.email:
            self.fields["use_address"] = forms.BooleanField(
                label=f"{address} is mine: add it to my account", required=False
            )
            if user.has_usable_password():
                self.fields["password"] = _password_field("Needed only to add the address.")

    def clean_password(self) -> str:
        password: str = self.cleaned_data["password"]
        if self.cleaned_data["use_address"]:
            with _as_validation_error():
                people.require_may_change_address(self._user, self._address, password)
        return password

    def save(self) -> User:
        if self.cleaned_data.get("use_address"):
            self._user.email = self._address
            self._user.save(update_fields=["email"])
        return self._user


class DetailsForm(PlainForm):
    full_name = _full_name_field()
    email = _address_field()
    password = _password_field("Needed only to change the address.")

    def __init__(self, user: User, data: QueryDict | None = None) -> None:
        super().__init__(data, initial={"full_name": user.get_full_name(), "email": user.email})
        self._user = user
        if not user.has_usable_password():
            del self.fields["password"]

    def clean_full_name(self) -> str:
        with _as_validation_error():
            return people.checked_full_name(self._user, self.cleaned_data["full_name"])

    def clean_password(self) -> str:
        password: str = self.cleaned_data["password"]
        with _as_validation_error():
            address = self.cleaned_data.get("email", self._user.email)
            people.require_may_change_address(self._user, address, password)
        return password

    def saved(self) -> bool:
        if self.is_valid():
            with self.catching_refusals():
                people.change_details(
                    self._user,
                    full_name=self.cleaned_data["full_name"],
                    address=self.cleaned_data["email"],
                    password=self.cleaned_data.get("password", ""),
                )
        return self.is_valid()
