from conflicts.models.conflicts import Conflict, Evidence, Judgment, PendingCheck
from conflicts.models.notes import NotesDraft, PastedNotes
from conflicts.models.sweeps import KeptAnswer, KnownMismatch, SuppressedFinding, Sweep
from conflicts.models.tuning import SettingsVersion, WordLists

__all__ = [
    "Conflict",
    "Evidence",
    "Judgment",
    "KeptAnswer",
    "KnownMismatch",
    "NotesDraft",
    "PastedNotes",
    "PendingCheck",
    "SettingsVersion",
    "SuppressedFinding",
    "Sweep",
    "WordLists",
]
