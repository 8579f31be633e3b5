"""Readers for each import format. Start at `detect.read_files`, which picks one.

A reader returns `LedgerLines` or a `Log` (see `records`), and never uses the database.
"""
