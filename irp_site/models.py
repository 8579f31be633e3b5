from django.db import models


class SharedSecret(models.Model):
    """The secret key of a site on PostgreSQL, so that every node signs alike. It has one row."""

    key = models.TextField()
