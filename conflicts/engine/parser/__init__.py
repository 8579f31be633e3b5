"""Parses a statement into clauses, terms and values."""
