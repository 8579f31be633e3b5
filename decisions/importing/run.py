from django.contrib.auth.models import User

from decisions.formats import jsonl
from decisions.formats.reading import decode
from decisions.importing.plan import ImportPlan, plan_import
from decisions.ledger.append import append
from decisions.ledger.derive import batches
from decisions.ledger.lock import locked
from decisions.models import Project


def import_file(
    project: Project,
    data: bytes,
    *,
    user: User | None,
    rename_clashes: bool = False,
    dry_run: bool = False,
) -> ImportPlan:
    """Import in one transaction, and return what was added, repeated and skipped."""
    reading = jsonl.read(decode(data))
    if dry_run:
        return plan_import(project, reading, rename_clashes=rename_clashes)
    with locked(project):
        plan = plan_import(project, reading, rename_clashes=rename_clashes)
        for lines in batches(plan.new):
            append(project, [line.text or line.value for line in lines], user=user)
    return plan
