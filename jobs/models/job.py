from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, Self

from django.db import models
from django.db.models import Case, F, OuterRef, Q, Subquery, Value, When
from django.db.models.functions import Coalesce

from jobs.calendar import find_zone
from jobs.models.run import Cause, ChainState, Run, Status
from schedulerweb.core.models import Definition

if TYPE_CHECKING:
    from jobs.spec import JobSpec


class JobQuerySet(models.QuerySet["Job"]):
    def current(self) -> Self:
        return self.filter(definition__archived_at__isnull=True)

    def due(self, now: datetime) -> Self:
        return self.filter(next_run_at__lte=now).order_by("next_run_at")

    def locked(self) -> Self:
        """Whoever changes a job's runs locks the job first, and several jobs in this order, so none can deadlock."""
        return self.select_for_update(of=["self"], no_key=True).order_by("pk")

    def with_record_from(self) -> Self:
        """Adds `on_record_from`: the first due time ahead that has a record, as after the clock has stepped back."""
        later = Run.objects.filter(job=OuterRef("pk"), cause=Cause.SCHEDULE, due_at__gte=OuterRef("next_run_at"))
        return self.annotate(on_record_from=Subquery(later.order_by("due_at").values("due_at")[:1]))

    def with_state(self) -> Self:
        """Adds `state`, in Oracle's words."""
        of_run = Case(
            When(chain_state=ChainState.STALLED, then=Value("CHAIN_STALLED")),
            When(status=Status.RUNNING, then=Value("RUNNING")),
            When(~Q(held_by=""), then=Value("BLOCKED")),
            When(status=Status.WAITING, then=Value("RETRY SCHEDULED")),
            default=Value("READY TO RUN"),
        )
        started = Run.objects.active().filter(job=OuterRef("pk"), parent=None).exclude(status=Status.QUEUED)
        active = started.annotate(state=of_run).order_by("pk").values("state")[:1]
        idle = Case(
            When(~Q(ended_as=""), then=F("ended_as")),
            When(enabled=True, then=Value("SCHEDULED")),
            default=Value("DISABLED"),
        )
        return self.annotate(state=Coalesce(Subquery(active), idle, output_field=models.CharField()))


class Job(models.Model):
    """A job's working state, and what the engine needs of its definition, worked out when that was saved."""

    definition = models.OneToOneField(Definition, models.PROTECT, primary_key=True, related_name="job")

    timing = models.TextField()  # jobs.timing.Timing, as JSON text, which is also its cache key
    snapshot = models.JSONField()  # jobs.spec.Snapshot
    schedule_in_words = models.TextField()
    owner = models.TextField()
    queue = models.CharField(max_length=128)
    priority = models.PositiveSmallIntegerField()
    missed_runs = models.CharField(max_length=8)
    catch_up_limit = models.PositiveIntegerField()
    max_runs = models.PositiveIntegerField(null=True)
    schedule_limit = models.DurationField(null=True)
    needs = models.TextField(default="")  # jobs.engine.limits.Needs, as JSON text
    parallel = models.BooleanField(default=False)
    job_class = models.ForeignKey(Definition, models.PROTECT, null=True, related_name="jobs_of_class")
    # Another job waits for its events, so its starts and successes are events too.
    watched = models.BooleanField(default=False)

    enabled = models.BooleanField(default=False)
    next_run_at = models.DateTimeField(null=True)
    # Why the engine disabled it: COMPLETED, BROKEN, or how its only run ended.
    ended_as = models.CharField(max_length=16, default="")
    drop_when_idle = models.BooleanField(default=False)
    scheduled_count = models.PositiveBigIntegerField(default=0)
    run_count = models.PositiveBigIntegerField(default=0)
    failure_count = models.PositiveBigIntegerField(default=0)
    consecutive_failures = models.PositiveBigIntegerField(default=0)
    # Something went wrong, and no run has gone well since.
    troubled = models.BooleanField(default=False)
    # The end of its next run takes more than counting a success; see jobs.engine.settle.
    needs_settling = models.BooleanField(default=False)

    objects = JobQuerySet.as_manager()

    if TYPE_CHECKING:
        state: str
        on_record_from: datetime | None

    class Meta:
        indexes = [
            # Read by JobQuerySet.due().
            models.Index(fields=["next_run_at"], condition=Q(next_run_at__isnull=False), name="job_due"),
        ]

    def __str__(self) -> str:
        return str(self.definition)

    def get_absolute_url(self) -> str:
        return self.definition.get_absolute_url()

    @property
    def spec(self) -> JobSpec:
        return self.definition.spec  # type: ignore[no-any-return]

    def expiry(self, due_at: datetime) -> datetime | None:
        return due_at + self.schedule_limit if self.schedule_limit else None

    @property
    def zone(self) -> tzinfo:
        return find_zone(self.definition.stored_spec["time_zone"])

    def on_clock(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.zone):%Y-%m-%d %H:%M:%S %Z}"

    @property
    def running(self) -> Run | None:
        return self.runs.active().own().filter(status=Status.RUNNING).first()

    @property
    def namespace(self) -> str:
        return self.definition.namespace_id


class DueTimeOrder(models.Model):
    """An operator's order to skip or hold the run of one due time that is still to come."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="orders", db_index=False)
    due_at = models.DateTimeField()
    hold = models.BooleanField()
    reason = models.TextField()
    ordered_by = models.CharField(max_length=300)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "due_at"], name="one_order_per_due_time")]
