"""Milestones, requirements and tasks, checked against what was decided."""
