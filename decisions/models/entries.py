"""Append-only models. Triggers from `decisions.ledger.integrity` also stop raw SQL."""

from collections.abc import Iterable
from typing import Any, NoReturn, TypeVar

from django.conf import settings
from django.db import models
from django.utils import timezone

from decisions.errors import AppendOnlyError
from decisions.models.projects import Project

_Row = TypeVar("_Row", bound=models.Model)


def _refuse(model: type[models.Model]) -> NoReturn:
    raise AppendOnlyError(
        f"{str(model._meta.verbose_name_plural).capitalize()} are append-only: "
        "record the change as a new one."
    )


class AppendOnlyQuerySet(models.QuerySet[_Row]):
    def update(self, **values: Any) -> NoReturn:
        _refuse(self.model)

    def delete(self) -> NoReturn:
        _refuse(self.model)

    def bulk_update(self, *args: Any, **kwargs: Any) -> NoReturn:
        _refuse(self.model)

    def update_or_create(self, *args: Any, **kwargs: Any) -> NoReturn:
        _refuse(self.model)

    def bulk_create(  # type: ignore[override]
        self, objs: Iterable[_Row], batch_size: int | None = None, **on_conflict: Any
    ) -> list[_Row]:
        if any(on_conflict.values()):
            _refuse(self.model)
        return super().bulk_create(objs, batch_size)


class AppendOnlyModel(models.Model):
    objects = AppendOnlyQuerySet.as_manager()

    class Meta:
        abstract = True
        base_manager_name = "objects"

    def save(self, **options: Any) -> None:
        if not self._state.adding or self.pk is not None:
            _refuse(type(self))
        super().save(**options)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        _refuse(type(self))


class Entry(AppendOnlyModel):
    """One line of the ledger. Only `decisions.ledger.append` creates these."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="entries", db_index=False)
    seq = models.PositiveIntegerField()
    # Text, because a JSON column would reorder keys and rewrite numbers.
    payload = models.TextField()
    recorded_at = models.DateTimeField()
    recorded_by = models.TextField()
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    hash = models.CharField(max_length=64)

    class Meta(AppendOnlyModel.Meta):
        verbose_name_plural = "entries"
        constraints = [models.UniqueConstraint(fields=["project", "seq"], name="one_per_position")]

    def __str__(self) -> str:
        return f"Entry {self.seq}"


class Receipt(models.Model):
    """The stored response to a write, returned when its idempotency key is sent again."""

    # Null for a write that belongs to no project, such as making a token.
    project = models.ForeignKey(Project, models.CASCADE, db_index=False, null=True)
    key = models.CharField(max_length=64)
    request = models.CharField(max_length=64)
    answer = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_receipt_each")]
