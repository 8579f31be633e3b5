"""Rows that can be added and never changed. `decisions.triggers` guards against raw SQL."""

from collections.abc import Iterable
from typing import Any, NoReturn, TypeVar

from django.db import models

from decisions.errors import AppendOnlyError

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
