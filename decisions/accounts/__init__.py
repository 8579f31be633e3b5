"""Accounts, memberships, permissions and API tokens."""
