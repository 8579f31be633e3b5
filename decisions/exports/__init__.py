"""Exporting a project, for the pages, the API and the command line."""
