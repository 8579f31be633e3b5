from collections.abc import Iterator

from django.contrib.auth.models import User

from decisions.formats.archives import Files
from decisions.formats.detect import read_files
from decisions.formats.logged import Choices
from decisions.importing.plan import ImportPlan, plan_import
from decisions.ledger.append import append
from decisions.ledger.derive import batches
from decisions.ledger.lock import locked
from decisions.models import Project


def preview_import(project: Project, files: Files, choices: Choices) -> ImportPlan:
    return plan_import(project, read_files(files, choices), choices)


def run_import(
    project: Project, files: Files, choices: Choices, *, user: User | None
) -> Iterator[tuple[ImportPlan, int]]:
    """Import in one transaction, yielding the plan and how many entries are written so far.

    It commits when the caller has taken every step. Stopping early leaves nothing behind.
    """
    read = read_files(files, choices)
    with locked(project):
        plan, done = plan_import(project, read, choices), 0
        yield plan, done
        for lines in batches(plan.new):
            append(project, [line.text or line.value for line in lines], user=user)
            done += len(lines)
            yield plan, done
