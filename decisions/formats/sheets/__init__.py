"""Decision logs as CSV, TSV and xlsx."""

from decisions.formats.sheets.columns import FIELDS
from decisions.formats.sheets.reader import read
from decisions.formats.sheets.writer import write_csv, write_xlsx

__all__ = ["FIELDS", "read", "write_csv", "write_xlsx"]
