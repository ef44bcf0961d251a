from django.db import models
from django.db.models import Q

from jobs.models import Job
from schedulerweb.core import clock


class Progress(models.Model):
    """One row. Whoever summarises or purges locks it first, so each run is counted once however many try."""

    counted_to = models.BigIntegerField(default=0)  # a run's id

    @classmethod
    def lock(cls) -> Progress:
        return cls.objects.select_for_update().get_or_create(pk=1)[0]


class Awaited(models.Model):
    """An id that the count has passed: its run was still active, or not yet committed."""

    id = models.BigIntegerField(primary_key=True)
    since = models.DateTimeField(default=clock.now)


class Remaining(models.IntegerChoices):
    ALL = 0
    WENT_WRONG = 1
    NONE = 2


class DailySummary(models.Model):
    """A job's runs of one day. It outlives them, and tells the purge where they are, so kept runs are never read."""

    job = models.ForeignKey(Job, models.PROTECT, related_name="daily_summaries", db_index=False, db_constraint=False)
    day = models.DateField()  # on which they started, in the installation's zone
    went_well = models.PositiveIntegerField(default=0)
    went_wrong = models.PositiveIntegerField(default=0)
    # Of those that went well.
    total_seconds = models.FloatField(default=0)
    shortest_seconds = models.FloatField(null=True)
    longest_seconds = models.FloatField(null=True)

    first_run_id = models.BigIntegerField()
    last_run_id = models.BigIntegerField()
    last_ended_at = models.DateTimeField()
    remaining = models.PositiveSmallIntegerField(choices=Remaining, default=Remaining.ALL)
    # How far the purge in progress has come, and when to look again at runs that it had to keep.
    purged_to = models.BigIntegerField(default=0)
    kept_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "day"], name="one_summary_per_day")]
        indexes = [
            # Read by the purge.
            models.Index(fields=["job", "remaining", "last_ended_at"], name="summary_to_purge"),
            models.Index(fields=["job"], condition=Q(kept_until__isnull=False), name="summary_kept"),
        ]
