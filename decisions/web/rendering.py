"""Reuses markup that depends only on a few plain values.

The values are the cache's key, and the markup can see nothing else. So it is never stale, and
nothing has to invalidate it.
"""

import marshal
from datetime import date, datetime
from functools import lru_cache
from typing import Any

from django.forms.renderers import DjangoTemplates
from django.template import Context, Node, NodeList, TemplateSyntaxError
from django.template.base import FilterExpression, Parser, Token, token_kwargs
from django.urls import get_script_prefix

_KEPT = 256  # renderings of each block, and of widgets
_LARGEST_WIDGET_BYTES = 8_192


def memoize(parser: Parser, token: Token) -> Node:
    """`{% memoize name=value ... %}...{% endmemoize %}` renders once for each set of values.

    The block sees only those names. A value is text, a whole number, a date, None, or a tuple of
    these. The block must not read the clock or the database.
    """
    bits = token.split_contents()[1:]
    names = token_kwargs(bits, parser)
    if bits:
        raise TemplateSyntaxError(f"'memoize' takes name=value, not {bits[0]!r}.")
    body = parser.parse(["endmemoize"])
    parser.delete_first_token()
    return _MemoizeNode(names, body)


class _MemoizeNode(Node):
    def __init__(self, names: dict[str, FilterExpression], nodelist: NodeList) -> None:
        self.names, self.nodelist = names, nodelist
        self._rendered: dict[tuple[Any, ...], str] = {}

    def render(self, context: Context) -> str:
        values = tuple([each.resolve(context) for each in self.names.values()])
        key = get_script_prefix(), values  # addresses start with the prefix
        if (markup := self._rendered.get(key)) is None:
            _require_plain(values)
            markup = self.nodelist.render(context.new(dict(zip(self.names, values, strict=True))))
            if len(self._rendered) >= _KEPT:
                self._rendered.clear()
            self._rendered[key] = markup
        return markup


def _require_plain(value: object) -> None:
    """A model instance, for one, still equals its former self after its fields have changed.

    A time would be shown in the zone of whichever project asked first.
    """
    if isinstance(value, tuple):
        for each in value:
            _require_plain(each)
    elif isinstance(value, datetime) or not isinstance(value, str | int | date | None):
        raise TypeError(f"'memoize' takes plain values, not a {type(value).__name__}.")


class FormRenderer(DjangoTemplates):
    """Django renders two or three templates for each input, and most are the same for everyone."""

    def __init__(self) -> None:
        self._widget = lru_cache(maxsize=_KEPT)(self._render_widget)

    def render(self, template_name: str, context: dict[str, Any], request: Any = None) -> str:
        try:
            # Unlike JSON, this refuses all but the built-in types. Version 2 is deterministic.
            key = marshal.dumps(context, 2)
        except ValueError:
            key = b""
        if request or not 0 < len(key) <= _LARGEST_WIDGET_BYTES:
            return super().render(template_name, context, request)
        return self._widget(template_name, key)

    def _render_widget(self, template_name: str, context: bytes) -> str:
        return super().render(template_name, marshal.loads(context))
