import random

import pytest

from decisions.exports import adr
from decisions.imports.formats.adr import reader as adr_reader
from decisions.imports.formats.markdown import split_front_matter
from decisions.imports.formats.records import Ambiguous, Choices, LogRecord


def read(files, **choices):
    return adr_reader.read_adrs(
        {path: text.encode() for path, text in files.items()}, Choices(**choices)
    )


def one(text, name="0001-vans.md"):
    (record,) = read({name: text}).records
    return record


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "---\nstatus: rejected\n---\n# Rent vans\n",
        "# Rent vans\n\n* Status: rejected\n",
        "# Rent vans\n\n- **Status:** Rejected\n",
        "# Rent vans\n\n| Status | Date |\n|--|--|\n| Rejected | 2027-01-05 |\n",
        "# Rent vans\n\n| | |\n|--|--|\n| Status | Rejected |\n",
        "# 1. Rent vans\n\n## Status\n\nRejected\n",
        "Rent vans\n===\n\nStatus\n---\nRejected\n",
        "# [Rejected] Rent vans\n",
        "# ADR-1: Rent vans (rejected)\n",
        "# Rent vans\n\n## Status\n\n~~Accepted~~ *Rejected*\n",
    ],
)
def test_status_is_found_wherever_it_is_written(text, end):
    record = one(text.replace("\n", end))
    assert (record.status, record.fields["what"]) == ("rejected", "Rent vans")
    assert "\r" not in record.fields["body"] and "status:" not in record.fields["body"]


def test_no_status_is_accepted_and_an_unknown_one_is_reported():
    log = read({"1-a.md": "# A", "2-b.md": "# B\nStatus: Simmering"})
    assert [record.status for record in log.records] == ["in_force", "proposed"]
    assert [(d.field, d.source) for d in log.records[1].doubts] == [("status", "Simmering")]
    assert log.warnings == []


@pytest.mark.parametrize(("untitled", "of_folder", "of_files"), [(1, 0, 1), (2, 0, 2), (3, 1, 0)])
def test_missing_titles_are_one_doubt_where_most_files_lack_one(untitled, of_folder, of_files):
    texts = ["Vans are cheap."] * untitled + ["# Rent vans"] * (4 - untitled)
    log = read({f"{n}-rent-vans.md": text for n, text in enumerate(texts, 1)})
    assert [d.message[:12] for d in log.doubts] == ["3 of 4 files"] * of_folder
    assert [d.field for r in log.records for d in r.doubts] == ["title"] * of_files


@pytest.mark.parametrize(
    ("status", "links"),
    [
        ("Superceded by [B](0002-b.md)", {"superseded_by": ["0002-b.md"]}),
        ("Accepted\n\nSupersedes ADR-2", {"supersedes": ["0002-b.md"]}),
        ("Supersedes [ADR-3](0002-b.md)", {"supersedes": ["0002-b.md"]}),
        ("Superseded by ADR-xxx", {}),
        ("Accepted, see also ADR-2", {}),
    ],
)
def test_links(status, links):
    log = read({"0001-a.md": f"# A\n## Status\n{status}", "0002-b.md": "# B", "0003-c.md": "# C"})
    assert (log.records[0].links, log.warnings) == (links, [])


def test_one_record_replaces_ten():
    old = {f"{n:02}-old.md": "# Old" for n in range(1, 11)}
    text = "# New\n\nSupersedes:\n\n" + "".join(f"- [Old]({name})\n" for name in old)
    assert read(old | {"11-new.md": text}).records[-1].links == {"supersedes": list(old)}


def test_amended_by_goes_on_the_newer_record_and_an_absent_file_is_a_warning():
    log = read({"1-a.md": "# A\n\nAmended by [B](2-b.md)\n\nAmends [Z](9-z.md)", "2-b.md": "# B"})
    assert [record.links for record in log.records] == [{}, {"amends": ["1-a.md"]}]
    assert "9-z.md" in log.warnings[0].text


def test_names_and_numbers():
    record = one("We rent them.", "20270105-rent-vans.md")
    assert record.fields["what"] == "Rent vans"
    assert record.fields["timestamp"].startswith("2027-01-05")
    assert one("# 7. Rent vans").fields["what"] == "Rent vans"
    assert one("# 3 vans per depot").fields["what"] == "3 vans per depot"


def test_other_files_are_named_as_skipped_and_subfolders_are_read():
    others = ["README.md", "index.md", "map.png", "template.md"]
    records = ["0002-use-a-template.md", "deprecated/0001-a.md"]
    log = read(dict.fromkeys(others + records, "# A"))
    assert [remark.where for remark in log.skipped] == others
    assert [record.ref for record in log.records] == records


def test_madr_fields():
    fields = one(
        "# Vans\n* Deciders: [Ann](https://example.org), Bo\n* Tags: fleet, cost\n"
        "## Context\n<!-- optional -->\nDemand\nvaries.\n## Considered Options\n* Rent\n* Buy\n"
        '## Decision Outcome\nChosen option: "Rent", because it is **cheap**.\n'
    ).fields
    assert fields["why"] == 'Chosen option: "Rent", because it is cheap.\n\nDemand varies.'
    assert (fields["owner"], fields["tags"]) == ("Ann, Bo", ["fleet", "cost"])
    assert fields["alternatives"] == ["Buy"]


def test_an_unclear_date_order_needs_a_choice():
    files = {"1-a.md": "# A\nDate: 01/02/2027"}
    with pytest.raises(Ambiguous):
        read(files)
    assert read(files, date_order="day-first").records[0].fields["timestamp"][:10] == "2027-02-01"


PIECES = [
    *[
        "\n",
        "\r\n",
        "\r",
        "---",
        "# ",
        "|",
        "<b>",
        "```",
        "<!--",
        "<!-- irp:body -->",
        " ",
        "é退😀",
    ],
    *[
        "Status: ",
        "Supersedes ",
        "[a](",
        ")",
        "1",
        "'",
        '"',
        "\\",
        "\x85",
        "\u2028",
        "\t",
        "*",
        ":",
    ],
]


def noise(rng):
    return "".join(rng.choices(PIECES, k=rng.randint(1, 12)))


def test_an_export_reads_back_exactly():
    rng = random.Random(1)
    texts = ("what", "why", "body", "owner", "domain", "confidence", "review_on", "source_ref")
    records = [
        LogRecord(
            "",
            {name: noise(rng) for name in texts}
            | {
                "tags": [noise(rng)],
                "alternatives": [noise(rng)],
                "timestamp": "2027-01-05T10:00Z",
            },
            rng.choice(["in_force", "proposed", "rejected", "superseded", "retired"]),
            id=f"D-{n}",
            links={"supersedes": [f"D-{n - 1}"], "rests_on": [noise(rng)]},
        )
        for n in range(500)
    ]
    log = adr_reader.read_adrs(dict(adr.each_file(records)), Choices())
    assert log.warnings == log.skipped == []
    for new, old in zip(log.records, records, strict=True):
        assert (new.fields, new.id, new.status) == (old.fields, old.id, old.status)
        assert new.links == old.links


def test_an_export_links_both_ways_and_edits_to_it_win():
    old = LogRecord("", {"what": "Buy\nvans", "why": "Cheap. ", "body": "Notes"}, "superseded", "A")
    new = LogRecord("", {"what": "../Rent", "why": "Easy."}, id="B", links={"supersedes": ["A"]})
    files = {name: data.decode() for name, data in adr.each_file([old, new])}
    assert "Superseded by [../Rent](0002-rent.md)" in files["0001-buy-vans.md"]
    assert "Supersedes [Buy vans](0001-buy-vans.md)" in files["0002-rent.md"]
    text = files["0001-buy-vans.md"].replace("# Buy vans", "# Buy cars")
    text = text.replace("\nCheap.", "\nSmall.").replace("status: superseded", "status: rejected")
    record = one(text.replace("\n", "\r\n"))
    assert [record.fields[n] for n in ("what", "why", "body")] == ["Buy cars", "Small.", "Notes"]
    assert (record.id, record.status) == ("A", "rejected")


def test_garbage_never_crashes():
    rng = random.Random(2)
    files = {f"{n}.md": (noise(rng) + noise(rng)).encode() for n in range(500)}
    files |= {f"b{n}.md": rng.randbytes(200) for n in range(50)}
    files |= {f"r{n}.md": f"## Status\n{p * 20_000}".encode() for n, p in enumerate(PIECES)}
    log = adr_reader.read_adrs(files, Choices())
    assert len(log.records) + len(log.skipped) == len(files)


@pytest.mark.parametrize(
    ("block", "matter"),
    [
        ("a: no\nb: [1, 2027-01-05]", {"a": "no", "b": ["1", "2027-01-05"]}),
        ("a: &x [1]\nb: *x", {"a": ["1"], "b": ""}),
        ("title: Vans: rent\nb: 1", {"title": "Vans: rent", "b": "1"}),
        ("a: " + "[" * 5000, {"a": "[" * 5000}),
    ],
    ids=["plain", "alias", "broken", "deep"],
)
def test_front_matter(block, matter):
    assert split_front_matter(f"---\n{block}\n---\nRest") == (matter, "Rest")


def test_prose_between_rules_is_not_front_matter():
    assert split_front_matter("---\nHello\n---\nRest") == ({}, "---\nHello\n---\nRest")


def test_titles_lose_their_markup():
    title = "\x1b[31m# Rent \\(some\\) [vans](https://example.org/Van_(road))\x1b[0m"
    assert one(title).fields["what"] == "Rent (some) vans"
