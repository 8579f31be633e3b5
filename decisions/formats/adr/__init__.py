"""Folders of architecture decision records (ADRs), in and out."""

from decisions.formats.adr._folder import read
from decisions.formats.adr._writer import write

__all__ = ["read", "write"]
