"""Folders of architecture decision records (ADRs)."""
