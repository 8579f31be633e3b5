"""A project's specs and wiki pages, with their revisions."""
