from conflicts.models.conflicts import Conflict, Evidence, Judgment
from conflicts.models.sweeps import KnownMismatch, Sweep
from conflicts.models.tuning import SettingsVersion, WordLists

__all__ = [
    "Conflict",
    "Evidence",
    "Judgment",
    "KnownMismatch",
    "SettingsVersion",
    "Sweep",
    "WordLists",
]
