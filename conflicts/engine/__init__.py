"""Finds conflicts between texts, without Django. Start at `check.py`."""
