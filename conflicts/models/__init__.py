from conflicts.models.tuning import WordLists

__all__ = ["WordLists"]
