"""Signals for the packages that depend on the ledger, which it cannot import."""

from django.dispatch import Signal

# Sent under the project's lock, once statuses are up to date, with `project` and `records`.
# `records` are those just appended, or None when anything may have changed.
ledger_changed = Signal()
# Sent next, for an import, with `project`, `actor` and `after` (the previous head position).
entries_imported = Signal()
