"""Our quicker tags and filters give what Django's own give."""

import pytest
from django.template import Context, Engine, engines
from django.test.utils import override_script_prefix
from django.urls import NoReverseMatch
from django.utils.safestring import mark_safe

from decisions.formatting import url_for

DJANGO = Engine(builtins=["django.contrib.humanize.templatetags.humanize"])
TEXTS = ["", "abcd", "abcde", "a<b>c&", "e\u0301te\u0301s!", mark_safe("<b>"), 1234567, None]


@pytest.mark.parametrize(
    ("source", "values"),
    [
        ("{{ x|truncatechars:4 }} {{ x|truncatechars:1 }} {{ x|truncatechars:0 }}", TEXTS),
        ("{{ x|intcomma }}", [0, 999, -1234567, 1234.5, "12345", None]),
        ("{% url 'entry' '9081726354' x %}", [0, 7, "7", 9081726354]),
        ("{% url 'domain' 'acme' x %}{% url 'entry' 'acme' x as y %}{{ y }}", ["a b&'é/?", 7, -7]),
    ],
)
def test_templates_render_as_with_djangos_own(source, values):
    ours, theirs = engines["django"].engine.from_string(source), DJANGO.from_string(source)
    for prefix in ("/", "/team/"):
        with override_script_prefix(prefix):
            for x in values:
                assert ours.render(Context({"x": x})) == theirs.render(Context({"x": x}))


def test_a_number_that_the_route_refuses_is_still_refused():
    assert url_for("entry", "acme", 1) == "/p/acme/entries/1/"
    with pytest.raises(NoReverseMatch):
        url_for("entry", "acme", -1)
