"""Recorded conflicts: the inbox, a conflict's page, verdicts and their effects."""
