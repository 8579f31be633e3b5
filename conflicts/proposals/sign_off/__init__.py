"""Approval of a proposal by named people."""
