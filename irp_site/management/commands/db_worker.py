"""Hides the command of django-tasks-db, whose worker ours would take for dead."""
