"""Markup that is reused, and static files that browsers keep, are never stale."""

import gzip
import re
from datetime import UTC, datetime

import pytest
from django import forms
from django.contrib.auth.models import User
from django.template import engines
from django.test.utils import override_script_prefix

from irp_site.environment import static_version


def template(text):
    return engines["django"].from_string(text)


def test_a_memoized_block_follows_its_values_and_sees_no_others():
    block = template("{% memoize a=name %}{{ a }}{{ secret }}{% endmemoize %}")
    shown = [block.render({"name": name, "secret": "!"}) for name in ("<x>", "y", "<x>")]
    assert shown == ["&lt;x&gt;", "y", "&lt;x&gt;"]


def test_a_memoized_address_follows_the_script_prefix():
    block = template("{% memoize %}{% url 'for_me' %}{% endmemoize %}")
    assert block.render() == "/for-me/"
    with override_script_prefix("/irp/"):
        assert block.render() == "/irp/for-me/"


@pytest.mark.parametrize("value", [User(pk=1), (("a", User(pk=1)),), datetime.now(UTC), []])
def test_a_value_that_can_equal_one_that_looks_different_is_refused(value):
    with pytest.raises(TypeError):
        template("{% memoize a=a %}{{ a }}{% endmemoize %}").render({"a": value})


def test_an_input_shows_its_own_value():
    class Form(forms.Form):
        name = forms.CharField()

    shown = [str(Form({"name": name})["name"]) for name in ("Ana", '"Ben"', "Ana")]
    assert [re.findall('value="(.*?)"', each) for each in shown] == [
        ["Ana"],
        ["&quot;Ben&quot;"],
        ["Ana"],
    ]


def test_the_sidebar_and_the_counts_follow_a_change_at_once(web, api, project):
    def seen():
        sidebar = web.get("/p/acme/").text.partition("<main")[0]
        conflicts = re.findall(r'Conflicts</span> <span class="count">(\d+)', sidebar)
        return "Renamed</span>" in sidebar, conflicts, "2 decisions in force" in web.get("/").text

    api.decide("The free trial lasts 14 days")
    assert seen() == (False, [], False)
    api.decide("The free trial lasts 30 days")
    project.name = "Renamed"
    project.save(update_fields=["name"])
    assert seen() == (True, ["1"], True)


def test_a_stylesheet_is_compressed_and_kept_for_good(web):
    address = re.search(r'"(/static/\w+/css/base.css)"', web.get("/").text)[1]
    plain, packed = web.get(address), web.get(address, headers={"Accept-Encoding": "gzip"})
    assert "immutable" in packed["Cache-Control"] and packed["Vary"] == "Accept-Encoding"
    assert gzip.decompress(packed.getvalue()) == plain.getvalue()


def test_the_address_of_static_files_changes_with_any_of_them(tmp_path):
    (tmp_path / "css").mkdir()
    versions = []
    for text in ("a {}", "b {}", "a {}"):
        (tmp_path / "css/base.css").write_text(text)
        versions.append(static_version(tmp_path))
    assert versions[0] == versions[2] != versions[1]
