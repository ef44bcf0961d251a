from datetime import timedelta
from typing import Any, Self

from django.db import models
from django.db.models import Q
from django.urls import reverse

from schedulerweb.core import clock


class Status(models.TextChoices):
    QUEUED = "QUEUED"  # behind another run of its job
    WAITING = "WAITING"  # for its time to retry, or for a hold to be released
    READY = "READY"  # for a free slot on its queue, and room within its limits
    RUNNING = "RUNNING"
    SUCCEEDED = "SUCCEEDED"
    FAILED = "FAILED"
    STOPPED = "STOPPED"
    MISSED = "MISSED"  # one or more due times that had no run
    SKIPPED = "SKIPPED"  # called off before it started


class Cause(models.TextChoices):
    SCHEDULE = "SCHEDULE"
    MANUAL = "MANUAL"
    RERUN = "RERUN"
    BACKFILL = "BACKFILL"
    WINDOW = "WINDOW"
    EVENT = "EVENT"
    STEP = "STEP"


# What a job does by itself. These runs count towards max_runs and max_failures, and disabling calls them off.
AUTOMATIC = (Cause.SCHEDULE, Cause.WINDOW, Cause.EVENT)


class EndReason(models.TextChoices):
    """Why a run did not end by itself."""

    STOP = "STOP"
    TIMEOUT = "TIMEOUT"
    SHUTDOWN = "SHUTDOWN"
    LOST = "LOST"


CUT_OFF = (EndReason.LOST, EndReason.SHUTDOWN)
# Effort.is_alarming, for a query.
ALARMING = Q(status=Status.FAILED) | Q(with_errors=True) | Q(end_reason__in=CUT_OFF)


class ChainState(models.TextChoices):
    """What the status of a chain's run, or of a step, does not say."""

    STALLED = "STALLED"
    STUCK = "STUCK"  # as good as stalled: it has an evaluation interval, but no rule reads the clock
    PAUSED_BEFORE = "PAUSED_BEFORE"
    PAUSED = "PAUSED"  # it has ended, which the rules do not see until it is released
    SKIPPED = "SKIPPED"
    MARKED = "MARKED"  # someone gave it its outcome
    STOPPED = "STOPPED"  # by a rule, and so for the rules, however its process ends
    CUT_OFF = "CUT_OFF"  # its chain ended first


IDLE = (ChainState.STALLED, ChainState.STUCK)


class StopRequest(models.IntegerChoices):
    NONE = 0
    GRACEFUL = 1
    FORCE = 2


class Effort(models.Model):
    """One try at a run's action."""

    status = models.CharField(max_length=16, choices=Status)
    worker_name = models.CharField(max_length=300, default="", db_default="")
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    error_code = models.BigIntegerField(null=True)
    error = models.TextField(default="", db_default="")
    # It succeeded, but its output says otherwise.
    with_errors = models.BooleanField(default=False, db_default=False)
    end_reason = models.CharField(max_length=16, choices=EndReason, default="", db_default="")

    class Meta:
        abstract = True

    @property
    def duration(self) -> timedelta | None:
        return (self.ended_at or clock.now()) - self.started_at if self.started_at else None

    @property
    def went_well(self) -> bool:
        return self.status == Status.SUCCEEDED and not self.with_errors

    @property
    def is_alarming(self) -> bool:
        """Nobody asked for it to end like this."""
        return self.status == Status.FAILED or self.with_errors or self.end_reason in CUT_OFF

    @property
    def what_happened(self) -> str:
        """For one that did not go well."""
        by_reason: dict[str, str] = {
            EndReason.TIMEOUT: "timed out",
            EndReason.LOST: "was lost",
            EndReason.SHUTDOWN: "was stopped by a shutdown",
            EndReason.STOP: "was stopped",
        }
        return by_reason.get(self.end_reason, "failed" if self.status == Status.FAILED else "ended with errors")

    @property
    def verdict(self) -> str:
        """The status as pages and mails give it."""
        return "WITH ERRORS" if self.with_errors else "LOST" if self.end_reason == EndReason.LOST else self.status


class RunQuerySet(models.QuerySet["Run"]):
    def active(self) -> Self:
        return self.filter(ended_at__isnull=True)

    def own(self) -> Self:
        """Without the steps of chains."""
        return self.filter(parent=None)

    def steps_of(self, run_id: int) -> Self:
        return self.filter(parent=run_id, superseded=0)

    def that_went_well(self) -> Self:
        # Excluding the others keeps the planner off the index of statuses, which would have it read every success.
        return self.exclude(status__in=[each for each in Status if each != Status.SUCCEEDED]).filter(with_errors=False)

    def not_started(self) -> Self:
        return self.active().exclude(status=Status.RUNNING)


class Run(Effort):
    """The fields of Effort describe its latest attempt."""

    # Jobs are archived, never deleted, so the database need not check this key on each insert.
    job = models.ForeignKey("Job", models.PROTECT, related_name="runs", db_index=False, db_constraint=False)
    cause = models.CharField(max_length=16, choices=Cause)
    requested_by = models.CharField(max_length=300, default="", db_default="")
    due_at = models.DateTimeField()
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="steps", db_index=False)
    step_name = models.CharField(max_length=128, default="", db_default="")
    # Its own id, once a repair has set this step's run aside.
    superseded = models.BigIntegerField(default=0, db_default=0)
    chain_state = models.CharField(max_length=16, choices=ChainState, default="", db_default="")
    snapshot = models.JSONField(null=True)  # jobs.spec.Snapshot; none for missed times
    # What its cause tells it: `arguments` that replace the job's, and metadata such as `event_message`.
    parameters = models.JSONField(null=True)
    outputs = models.JSONField(null=True)

    queue = models.CharField(max_length=128, default="")
    priority = models.PositiveSmallIntegerField(default=3)
    # Only one run of a job has the turn, from when it may start until it has ended.
    has_turn = models.BooleanField(default=False)
    # When its wait is over. If it is RUNNING with no worker: when the clock next does something to it.
    not_before = models.DateTimeField(null=True)
    held_by = models.CharField(max_length=100, default="", db_default="")  # a Hold's key
    # It is skipped if it has not started by then.
    expires_at = models.DateTimeField(null=True)
    needs = models.TextField(default="", db_default="")  # jobs.engine.limits.Needs, as JSON text
    waiting_reason = models.TextField(default="", db_default="")

    attempt = models.PositiveIntegerField(default=0, db_default=0)
    worker_id = models.BigIntegerField(null=True)  # a Process, whose row is not kept for long
    stop_request = models.PositiveSmallIntegerField(choices=StopRequest, default=0, db_default=0)
    stopped_by = models.CharField(max_length=300, default="", db_default="")
    missed_count = models.PositiveBigIntegerField(default=0, db_default=0)
    missed_until = models.DateTimeField(null=True)

    objects = RunQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["job", "due_at"], condition=Q(cause="SCHEDULE"), name="one_run_per_due_time"
            ),
            models.UniqueConstraint(fields=["job"], condition=Q(has_turn=True), name="one_turn_per_job"),
            models.UniqueConstraint(
                fields=["parent", "step_name", "superseded"], condition=Q(parent__isnull=False), name="one_run_per_step"
            ),
        ]
        indexes = [
            models.Index(fields=["job", "id"], name="run_history"),
            # Read by RunQuerySet.active().
            models.Index(fields=["job", "id"], condition=Q(ended_at__isnull=True), name="run_active"),
            # Read by the claim.
            models.Index(fields=["queue", "priority", "id"], condition=Q(status="READY"), name="run_ready"),
            models.Index(fields=["expires_at"], condition=Q(expires_at__isnull=False), name="run_expiring"),
            models.Index(fields=["missed_until"], condition=Q(missed_until__isnull=False), name="run_missed_until"),
            # Read by the filters of the runs page.
            models.Index(fields=["status", "id"], name="run_status"),
            models.Index(fields=["id"], condition=Q(with_errors=True), name="run_with_errors"),
            models.Index(fields=["id"], condition=Q(error__gt=""), name="run_with_error_text"),
            models.Index(fields=["due_at"], name="run_due"),
        ]

    def __str__(self) -> str:
        return f"run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("run:detail", args=[self.pk])

    def ends_trouble(self) -> bool:
        """It went well. One that was resumed does not make up for a later run that has gone wrong."""
        if not self.went_well or self.attempt <= 1:
            return self.went_well
        later = Run.objects.own().filter(job=self.job_id, pk__gt=self.pk, attempt__gt=0, ended_at__isnull=False)
        latest = later.order_by("-pk").first()
        return not latest or latest.went_well

    def steps_at_fault(self) -> list[Run]:
        """The step of its chain that went wrong last, then that of the chain nested in it, and so on."""
        step = Run.objects.steps_of(self.pk).filter(ALARMING).defer("snapshot").order_by("-ended_at").first()
        return [step, *step.steps_at_fault()] if step else []

    @property
    def given(self) -> dict[str, Any]:
        return self.parameters or {}

    @property
    def is_stalled(self) -> bool:
        """Only an operator can move its chain on."""
        return self.chain_state in IDLE

    @property
    def verdict(self) -> str:
        if self.status == Status.WAITING and self.held_by:
            return "BLOCKED"
        return "CHAIN_STALLED" if self.status == Status.RUNNING and self.is_stalled else super().verdict


class Attempt(Effort):
    """An attempt that has ended."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="attempts", db_index=False)
    number = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_attempt_per_number")]


class LogChunk(models.Model):
    """Bytes of an attempt's output. Where two chunks do not meet, the output between them was cut."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="chunks", db_index=False)
    attempt = models.PositiveIntegerField()
    first_byte = models.PositiveBigIntegerField()
    end_byte = models.PositiveBigIntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "attempt", "first_byte"], name="one_chunk_per_place")]
