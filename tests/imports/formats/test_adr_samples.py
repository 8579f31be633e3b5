import json

from decisions.imports.formats.adr import reader as adr_reader
from decisions.imports.formats.records import Choices

STANDINGS = {
    None: "in_force",
    "accepted": "in_force",
    "approved": "in_force",
    "tentative": "proposed",
    "deprecated": "retired",
}


def links_of(records):
    for record in records:
        yield from (
            ("supersedes", new, record.ref) for new in record.links.get("superseded_by", [])
        )
        for kind in ("supersedes", "amends"):
            yield from ((kind, record.ref, old) for old in record.links.get(kind, []))


def test_real_folders_match_their_labels(real_adrs):
    checks = {"titles": [], "dates": [], "statuses": [], "links": []}
    for name, folder in json.loads((real_adrs / "expected.json").read_text())["folders"].items():
        root = real_adrs / name / "adr"
        files = {p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*.md")}
        log = adr_reader.read_adrs(files, Choices())
        assert {record.ref for record in log.records} == set(folder["records"])
        assert {remark.where for remark in log.skipped} == set(folder["not_records"])
        wanted = set()
        for record in log.records:
            label, fields = folder["records"][record.ref], record.fields
            assert fields["what"] and 0 < len(fields["why"]) < 1000
            if label["title"]:
                checks["titles"].append((record.ref, fields["what"], label["title"]))
            date = label["date"] or ""
            checks["dates"].append((record.ref, fields["timestamp"][: len(date) or None], date))
            status = STANDINGS.get(label["status"], label["status"])
            checks["statuses"].append((record.ref, record.status, status))
            wanted |= {(k, record.ref, old) for k in ("supersedes", "amends") for old in label[k]}
        found = set(links_of(log.records))
        checks["links"] += [(link, link in found, link in wanted) for link in found | wanted]
    misses = {kind: [row for row in rows if row[1] != row[2]] for kind, rows in checks.items()}
    for kind, rows in checks.items():
        print(f"{kind}: {len(rows) - len(misses[kind])} of {len(rows)}", *misses[kind], sep="\n  ")
    assert all(len(misses[kind]) <= 0.03 * len(rows) for kind, rows in checks.items())
