"""Damages good input in the ways that trip parsers up."""

import io
import json
import re
import zipfile

AWKWARD = [
    *("", " ", "\0", "a\0b", "\ud800", "\ufeff", "\ufffe", "\u2028", "\x0b", "\x1f", "\r", "\n\n"),
    *("İ", "ß", "ǆ", "²", "٣", "½", "七十万", "🙂", "e\u0301", "\u202e"),
    *("-1", "0", "1e999", "NaN", "inf", "1/0", "2147483648", "9" * 30, "9" * 5000, "x" * 3000),
    *("0000-00-00", "0001-01-01", "9999-12-31", "2026-02-30", "31/12/99", "Q5", "February 30"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "99999999999d", "25:61"),
    *('"', "'", "\\", "|", "*", "**/[", "%", "%00", "../..", "/", "//", "=1+1", "<b>", "{{ 1 }}"),
    *("[", "]", "[x](", "[x](http://[)", "[x](%00.md)", "```", "---", "#", "<!--", "&#0;", ": "),
    *("null", "true", "[]", "{}", '"\\u0000"', '"\\ud800"', "[" * 2000, "> " * 300, "- " * 300),
]
_PIECES = re.compile(rb'"(?:[^"\\\n]|\\.){0,200}"|\w+|.', re.DOTALL)
_JSON_VALUE = re.compile(rb'(?<=": )(?:"(?:[^"\\]|\\.)*"|\w+)|(?<=":)(?:"(?:[^"\\]|\\.)*"|\w+)')


def encoded(text):
    return text.encode("utf-8", "surrogatepass")


def mutated(data, chance):
    """A zip is usually damaged inside one member, or its checksum would refuse it at once."""
    if data.startswith(b"PK") and chance.random() < 0.8:
        return _with_a_mutated_member(data, chance)
    if data.startswith(b"{") and chance.random() < 0.6:
        return _with_other_json_values(data, chance)
    pieces = _PIECES.findall(data) or [b""]
    for _ in range(chance.choice((1, 2, 5, 20))):
        at, length = chance.randrange(len(pieces)), chance.randint(1, 20)
        awkward, other = encoded(chance.choice(AWKWARD)), chance.randrange(len(pieces))
        pieces[at] = chance.choice(
            [
                *(b"", awkward, b'"' + awkward + b'"', pieces[at] + awkward, pieces[other]),
                *(chance.randbytes(len(pieces[at])), b"".join(pieces[other : other + length])),
            ]
        )
    whole = b"".join(pieces)
    return whole[: chance.randint(0, len(whole))] if chance.random() < 0.1 else whole


def _with_a_mutated_member(data, chance):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(buffer, "w") as new:
        names = old.namelist()
        chosen = chance.choices(names, [old.getinfo(name).file_size for name in names], k=2)
        for name in names:
            content = old.read(name)
            new.writestr(name, mutated(content, chance) if name in chosen else content)
    return buffer.getvalue()


def _with_other_json_values(data, chance):
    """Still JSON, so that it gets past the first refusal."""
    for _ in range(chance.choice((1, 2, 5))):
        if found := list(_JSON_VALUE.finditer(data)):
            start, end = chance.choice(found).span()
            text = chance.choice(AWKWARD)
            value = chance.choice(
                [text, text, [text], {text: [text]}, None, True, -1, 10**400, 0.5]
            )
            data = data[:start] + json.dumps(value).encode() + data[end:]
    return data
