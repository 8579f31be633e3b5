"""Importing logs: matching, preview and undo."""
