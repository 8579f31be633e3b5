"""Sends every form of every page with awkward values. Django's client raises on a fault."""

from html.parser import HTMLParser
from urllib.parse import urlencode, urljoin

import pytest
from django.db import transaction

from decisions.ledger.integrity import verify
from tests.server.test_every_url import PAGES, filled
from tests.support.mutations import AWKWARD, encoded

QUERY = "q page type domain since until as_of add download revision what source supersedes status"
MORE = ["propose/?type=task", "propose/?type=milestone", "conflicts/15/", "entries/60/retire/"]
MORE += [f"conflicts/15/?choice={name}" for name in ("withdraw", "reconcile", "defer")]
SITE = ["/sign-in/", "/search/", "/account/", "/people/", "/projects/new/", "/reset/", "/join/"]


class Forms(HTMLParser):
    """Each form's attributes, the values that each of its fields offers, and its buttons."""

    def __init__(self, html):
        super().__init__()
        self.forms, self._select = [], None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        if tag == "form":
            self.forms.append((found, {}, []))
        elif self.forms and (name := self._select if tag == "option" else found.get("name")):
            _, fields, buttons = self.forms[-1]
            if tag == "button":
                buttons.append({name: found.get("value") or ""})
            elif tag == "select":
                self._select = name
            else:
                blank = "Keep notes for 9 days" if "required" in found or tag == "textarea" else ""
                fields.setdefault(name, []).append(found.get("value") or blank)


def sent(client, method, url, values):
    query = urlencode({name: encoded(value) for name, value in values.items()})
    with transaction.atomic():
        if method == "post":
            reply = client.post(url, query, content_type="application/x-www-form-urlencoded")
        else:
            reply = client.get(f"{url.partition('?')[0]}?{query}")
        if reply.status_code == 302:
            reply = client.get(urljoin(url, reply.url))
        transaction.set_rollback(True)
    return reply.status_code


@pytest.mark.parametrize("part", range(3))
def test_forms_and_addresses(part, example, admin_client, chance, effort):
    urls = [f"/p/example/{filled(page, example)}" for page in [*PAGES, *MORE]] + SITE
    for url in urls[part::3]:
        page = admin_client.get(url)
        forms = Forms("" if page.streaming else page.text).forms
        forms = [form for form in forms if "sign-out" not in form[0].get("action", "")]
        forms.append(({}, {name: [""] for name in QUERY.split()}, []))
        for _ in range(10 * effort):
            form, fields, buttons = chance.choice(forms)
            values = {name: chance.choice(offered) for name, offered in fields.items()}
            values |= chance.choice(buttons or [{}])
            for name in chance.choices(list(values) or ["q"], k=chance.randint(1, 2)):
                values[name] = chance.choice(AWKWARD)
            target = urljoin(url, form.get("action", ""))
            assert sent(admin_client, form.get("method"), target, values) < 500, (target, values)
    assert verify(example).seq
