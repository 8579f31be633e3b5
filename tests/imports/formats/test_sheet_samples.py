import pytest

from decisions.imports.formats.archives import files_at
from decisions.imports.formats.detect import read_files
from decisions.imports.formats.records import Choices

PAGE = "The team talked it over."
NOTION = [{"status": "in_force", "why": PAGE}, {"status": "rejected", "why": PAGE}]
RIGHT = {
    "jira-resolution.csv": [
        {"id": "BK-1", "status": "in_force", "tags": ["hours", "staff"]},
        {"id": "BK-2", "status": "rejected"},
        {"id": "BK-3", "status": "in_force", "timestamp": "2026-03-20"},
    ],
    "jira-full.csv": [{"what": "Open at six", "why": "Commuters pass early"}],
    "notion-workspace.zip": NOTION,
    "notion-nested.zip": NOTION,
    "notion-pages.zip": NOTION[:1],
    "ts-column.tsv": [{"day": "2026-01-12"}],
    "accents.csv": [{"what": "Sell crêpes"}],
}


@pytest.mark.parametrize("name", RIGHT)
def test_sample_logs(samples, name):
    log = read_files(files_at(samples / "logs" / name), Choices())
    for record, right in zip(log.records, RIGHT[name], strict=True):
        day = record.fields["timestamp"][:10]
        found = record.fields | {"id": record.id, "status": record.status, "day": day}
        assert {key: found[key] for key in right} == right
