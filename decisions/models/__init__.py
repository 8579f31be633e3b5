from decisions.models.accounts import Invitation, MemberAlias, Token
from decisions.models.comments import Comment
from decisions.models.derived import EntryVector, IdCounter, Link, Record, Status
from decisions.models.documents import Document, Revision
from decisions.models.entries import Entry, Receipt
from decisions.models.imports import ImportSpan, RememberedChoices, Upload
from decisions.models.jobs import ExportPiece, Heartbeat, Job, JobStatus
from decisions.models.language_model import (
    LanguageModelKey,
    LanguageModelReply,
    LanguageModelSettings,
    LanguageModelUsage,
)
from decisions.models.notifications import (
    Delivery,
    FollowedDomain,
    MailChoice,
    Notification,
    OutgoingMail,
    Webhook,
)
from decisions.models.projects import Domain, Membership, Project, Role

__all__ = [
    "Comment",
    "Delivery",
    "Document",
    "Domain",
    "Entry",
    "EntryVector",
    "ExportPiece",
    "FollowedDomain",
    "Heartbeat",
    "IdCounter",
    "ImportSpan",
    "Invitation",
    "Job",
    "JobStatus",
    "LanguageModelKey",
    "LanguageModelReply",
    "LanguageModelSettings",
    "LanguageModelUsage",
    "Link",
    "MailChoice",
    "MemberAlias",
    "Membership",
    "Notification",
    "OutgoingMail",
    "Project",
    "Receipt",
    "Record",
    "RememberedChoices",
    "Revision",
    "Role",
    "Status",
    "Token",
    "Upload",
    "Webhook",
]
