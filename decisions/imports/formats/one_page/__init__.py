"""A whole log in one Markdown page."""
