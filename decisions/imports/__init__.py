"""Importing decision logs.

An import goes through `source` (read the files, using `formats`), `plan` (work out what to add) and
`run` (write it). To plan a spreadsheet or ADR log, `matching` finds the records that were imported
before, and `history` turns the differences into entries.
"""
