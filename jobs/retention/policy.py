"""How long runs are kept."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Q
from pydantic import Field

from jobs.limits.specs import Days
from jobs.models import Cause, Status
from schedulerweb.core.definitions.catalog import singleton
from schedulerweb.core.definitions.kinds import Kind
from schedulerweb.core.definitions.spec import SystemSpec
from schedulerweb.core.definitions.types import Name
from schedulerweb.core.models import Definition, Role

LATEST_RUNS_KEPT = 10
# With the runs that made those good: without them, a failure would look as if it still needed a rerun.
WENT_WRONG = (
    Q(status__in=(Status.FAILED, Status.STOPPED, Status.MISSED))
    | Q(with_errors=True)
    | Q(cause__in=(Cause.RERUN, Cause.BACKFILL))
)


class RetentionSpec(SystemSpec):
    name: Name = Field(default="RETENTION", pattern="^RETENTION$")
    log_history: Days = Field(default=45, title="Days of history", description="A job class can set its own.")
    failed_log_history: Days = Field(
        default=400,
        title="Days of history for runs that went wrong",
        description="Failed, stopped, missed or with errors. They are never kept for less time than the others.",
    )


class RetentionKind(Kind[RetentionSpec]):
    key = "retention"
    spec = RetentionSpec
    icon = "archive"
    group = "Administration"
    role = Role.ADMIN
    singleton = True
    pages = "jobs.retention.pages"
    api = "jobs.retention.api"


RETENTION = RetentionKind()


def retention_settings() -> RetentionSpec:
    return stored.spec if (stored := singleton(RETENTION)) else RetentionSpec()


@dataclass(frozen=True)
class Cutoffs:
    """Runs that ended before these have expired."""

    usual: datetime
    went_wrong: datetime

    @classmethod
    def of(cls, now: datetime, days: int, failed_days: int) -> Cutoffs:
        return cls(now - timedelta(days=days), now - timedelta(days=max(days, failed_days)))

    @property
    def expired(self) -> Q:
        return Q(ended_at__lt=self.went_wrong) | (Q(ended_at__lt=self.usual) & ~WENT_WRONG)


def days_kept(job_class: Definition | None, settings: RetentionSpec) -> tuple[int, int]:
    """For most runs, and for those that went wrong."""
    own = job_class.spec if job_class else settings
    days = own.log_history or settings.log_history
    return days, max(days, own.failed_log_history or settings.failed_log_history)
