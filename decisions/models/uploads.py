from django.db import models

from decisions.models.projects import Project


class Upload(models.Model):
    """Files between their preview and their import. In the database, so that any node has them."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="uploads")
    name = models.TextField()
    archive = models.BinaryField()
    created_at = models.DateTimeField(auto_now_add=True)
