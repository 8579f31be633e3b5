"""The job that empties the outbox.

There is one for the whole site at a time, so no mail goes twice and no project's list of jobs
shows it. It has a lane to itself, so a password reset waits for no import and no webhook.
"""

from datetime import timedelta
from typing import Any

from decisions.access import Level
from decisions.jobs.kinds import MAIL_LANE, job_kind
from decisions.jobs.queue import start_job
from decisions.jobs.running import RunningJob
from decisions.jobs.schedule import every
from decisions.mail.resets import forget_old_resets
from decisions.mail.sending import due_mail, send_due
from decisions.mail.server import has_mail


@every(timedelta(seconds=1))
def start_sending_mail() -> None:
    if has_mail() and due_mail().exists():
        start_job(None, "mail", {}, user=None)


@every(timedelta(hours=1))
def clear_old_resets() -> None:
    forget_old_resets()


@job_kind("mail", title="Sending mail", level=Level.ADMIN, lane=MAIL_LANE)
def send_mail(job: RunningJob) -> dict[str, Any]:
    # Another worker, which has a mail server, may have asked for this job.
    return {"sent": send_due(lambda: job.report(0, "Sending.")) if has_mail() else 0}
