"""Drafts from meeting notes."""
