"""Readers of each file format. None of them uses the database."""
