from typing import Any

from decisions.accounts.access import Level
from decisions.errors import ModelsUnavailable, Unavailable
from decisions.jobs.registry import job_kind
from decisions.jobs.running import RunningJob
from decisions.ml.status import require_models
from decisions.search.vector_store import VECTORS_JOB, store_missing_vectors


@job_kind(VECTORS_JOB, title="Reading the decisions for their meaning", level=Level.VIEW)
def store_vectors(job: RunningJob) -> dict[str, Any]:
    def progress(done: int, total: int) -> None:
        job.report(100 * done / total, f"Read {done:,} of {total:,} entries.")

    require_models()
    made = 0
    try:
        while more := store_missing_vectors(job.project, progress):  # an import may land meanwhile
            made += more
    except ModelsUnavailable as error:
        raise Unavailable(f"It stopped: {error} The next check starts it again.") from error
    return {"summary": f"Read {made:,} entries."}
