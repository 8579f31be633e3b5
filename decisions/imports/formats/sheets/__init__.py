"""Decision logs as CSV, TSV, xlsx, xls and ods."""
