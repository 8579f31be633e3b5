"""Reads a project's settings into the form that the engine takes."""

from conflicts.engine.setup import Setup
from decisions.models import Project


def setup_of(project: Project) -> Setup:
    return Setup(
        check_method=project.check_method,
        check_scope=project.check_scope,
        language=project.language,
        window_size=project.window_size,
        stopwords=frozenset(project.stopwords),
    )
