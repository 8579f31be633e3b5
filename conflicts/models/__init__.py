from conflicts.models.conflicts import Conflict, Evidence, Judgment
from conflicts.models.tuning import SettingsVersion, WordLists

__all__ = ["Conflict", "Evidence", "Judgment", "SettingsVersion", "WordLists"]
