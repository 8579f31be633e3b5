import pytest

from decisions import limits
from decisions.errors import BadInput, TooLarge
from decisions.imports.formats.archives import zipped
from decisions.imports.formats.detect import read_files
from decisions.imports.formats.records import Ambiguous, Choices


def database(name, id, table, *pages):
    files = {f"Fleet/{name} {id * 32}{end}.csv": table.encode() for end in ("", "_all")}
    return files | {
        f"Fleet/{name} {id * 32}/Row {n:032}.md": page.encode() for n, page in enumerate(pages)
    }


def workspace(name):
    pages = ("# Vans\n\nStatus: Rejected\n\nToo dear.", "# Vans\n\nStatus: Decided\n\nNote: cheap.")
    return (
        database(name, "a", "Name,Status\nVans,Decided\nVans,Rejected\nBikes,Decided\n", *pages)
        | database("Garages", "b", "Name,Town\nCorner,Leeds\n")
        | {f"Fleet {'c' * 32}.md": b"# Fleet\n\nWelcome."}
    )


def rows_of(files, **choices):
    log = read_files({"export.zip": zipped(files)}, Choices(**choices))
    return [(r.fields["what"], r.status, r.fields["why"]) for r in log.records]


ROWS = [
    ("Vans", "in_force", "Note: cheap."),
    ("Vans", "rejected", "Too dear."),
    ("Bikes", "in_force", ""),
]


def test_the_database_of_decisions_is_read_with_its_pages():
    assert rows_of(workspace("Decision log")) == ROWS


def test_the_database_is_asked_for_where_no_name_settles_it():
    with pytest.raises(Ambiguous, match="--sheet") as asked:
        rows_of(workspace("Rulings"))
    assert asked.value.sheets == ["Garages", "Rulings"]
    assert rows_of(workspace("Rulings"), sheet="Rulings") == ROWS


def test_a_page_does_not_displace_a_column_of_reasons():
    files = database("Log", "a", 'Name,Why\nVans,"A\n\nB"\n', "# Vans\n\nWhy: A\n\nB\n\nMinutes.")
    fields = read_files(files, Choices()).records[0].fields
    assert (fields["why"], fields["body"]) == ("A\n\nB", "Minutes.")


def test_the_parts_of_an_export_are_read_together():
    files = list(workspace("Decisions").items())
    assert rows_of({f"Part-{n}.zip": zipped(dict(files[n::2])) for n in (0, 1)}) == ROWS


def test_the_limits_count_all_parts(monkeypatch):
    monkeypatch.setattr(limits, "EXPANDED_BYTES", 15_000)
    with pytest.raises(TooLarge):
        rows_of({f"Part-{n}.zip": zipped({f"{n}.csv": b"x" * 10_000}) for n in (0, 1)})


def test_endless_wrapping_is_refused():
    files = workspace("Decisions")
    for _ in range(5):
        files = {"inner.zip": zipped(files)}
    with pytest.raises(BadInput, match="zips within zips"):
        rows_of(files)
