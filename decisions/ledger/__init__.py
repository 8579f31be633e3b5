"""The append-only ledger, and the state derived from it."""
