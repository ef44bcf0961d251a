"""Times as text, and as numbers."""

from datetime import datetime, tzinfo
from typing import Any

from django.db.models import FloatField, Func
from django.utils import timezone


def as_text(moment: datetime | None) -> str | None:
    """For a program, on the viewer's clock."""
    return timezone.localtime(moment).isoformat("T", "seconds") if moment else None


def written(moment: datetime, zone: tzinfo | None = None) -> str:
    """For a person, by default on the installation's clock."""
    return f"{moment.astimezone(zone or timezone.get_default_timezone()):%Y-%m-%d %H:%M:%S %Z}"


class Epoch(Func):
    """Seconds since 1970, to the millisecond. The database works them out far quicker than Django makes a datetime."""

    output_field = FloatField()
    template = "date_part('epoch', %(expressions)s)"

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "(CAST((julianday(%(expressions)s) - 2440587.5) * 86400000 + 0.5 AS INTEGER) / 1000.0)"
        return self.as_sql(compiler, connection, template=template, **extra)
