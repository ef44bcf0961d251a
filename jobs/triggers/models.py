from pathlib import PurePosixPath
from typing import Any, Self

from django.db import models
from django.db.models import Q
from django.urls import reverse

from jobs.models import Run
from schedulerweb.core import clock
from schedulerweb.core.models import Definition

RECENT = 10


class Source(models.TextChoices):
    JOB = "job"
    POST = "post"
    FILE = "file_watcher", "File"


class Subscription(models.Model):
    """By name, so a job that is dropped and made again is still heard. Written under the installation's lock."""

    listener = models.ForeignKey(Definition, models.CASCADE, related_name="subscriptions")
    source = models.CharField(max_length=16, choices=Source)
    namespace = models.CharField(max_length=128)
    name = models.CharField(max_length=128)
    # Empty unless the source is a job.
    event_type = models.CharField(max_length=32)

    class Meta:
        indexes = [models.Index(fields=["name", "namespace", "source"], name="subscription_topic")]


class MessageQuerySet(models.QuerySet["Message"]):
    def recent(self) -> Self:
        return self.order_by("-pk")[:RECENT]


class Message(models.Model):
    """An event as its listeners hear it. `name` is that of the job, the posted event or the file watcher."""

    source = models.CharField(max_length=16, choices=Source)
    namespace = models.CharField(max_length=128)
    name = models.CharField(max_length=128)
    event_type = models.CharField(max_length=32, default="")
    origin = models.ForeignKey(Definition, models.PROTECT, null=True, related_name="messages", db_index=False)
    payload = models.JSONField()
    at = models.DateTimeField(default=clock.now)
    posted_by = models.CharField(max_length=300, default="")
    key = models.CharField(max_length=200, default="")

    objects = MessageQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["key", "name", "namespace"], condition=~Q(key=""), name="one_event_per_key")
        ]
        indexes = [
            models.Index(fields=["origin", "id"], name="message_history"),
            # Read by the purge.
            models.Index(fields=["at"], name="message_age"),
        ]

    def __str__(self) -> str:
        return f"{self.namespace}.{self.name}"

    def get_absolute_url(self) -> str:
        return reverse("event:detail", args=[self.pk])

    @property
    def what(self) -> str:
        return self.payload["actual_file_name"] if self.source == Source.FILE else self.event_type or "Posted"

    def run_parameters(self) -> dict[str, Any]:
        """The prefix keeps a payload from setting PATH or the like."""
        variables = {
            f"EVENT_DATA_{key.upper()}": str(value).lower() if isinstance(value, bool) else str(value)
            for key, value in self.payload.items()
            if key.isascii() and key.isidentifier() and isinstance(value, str | int | float)
        }
        variables |= {"EVENT_ID": str(self.pk), "EVENT_NAME": self.event_type or self.name}
        if self.source == Source.FILE:
            variables["EVENT_FILE"] = str(PurePosixPath(self.payload["directory_path"], self.what))
        return {"event_message": self.payload, "event_id": self.pk, "variables": variables}


class Outcome(models.TextChoices):
    PENDING = "PENDING"
    STARTED = "STARTED"
    SKIPPED = "SKIPPED"
    FAILED = "FAILED"


class ReactionQuerySet(models.QuerySet["Reaction"]):
    def pending(self) -> Self:
        return self.filter(outcome=Outcome.PENDING)

    def for_display(self) -> Self:
        return self.select_related("listener", "run").defer("run__snapshot", "run__parameters", "listener__stored_spec")

    def recent(self) -> Self:
        return self.for_display().select_related("message").order_by("-pk")[:RECENT]


class Reaction(models.Model):
    """What one listener made of one message."""

    message = models.ForeignKey(Message, models.CASCADE, related_name="reactions")
    listener = models.ForeignKey(Definition, models.PROTECT, related_name="reactions", db_index=False)
    outcome = models.CharField(max_length=16, choices=Outcome, default=Outcome.PENDING)
    reason = models.TextField(default="")
    # The run may be purged first.
    run = models.ForeignKey(Run, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False)

    objects = ReactionQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["id"], condition=Q(outcome="PENDING"), name="reaction_pending"),
            models.Index(fields=["listener", "id"], name="reaction_history"),
        ]


class Watch(models.Model):
    """An enabled file watcher at work."""

    watcher = models.OneToOneField(Definition, models.PROTECT, primary_key=True, related_name="watch")
    # Every write raises it, so that a dispatcher whose listing is older than the write cannot act on it.
    version = models.PositiveBigIntegerField()
    # A file from before this counts as handled, unless the folder has already been searched for names like it.
    since = models.DateTimeField(default=clock.now)
    searched_pattern = models.TextField(default="")
    trouble = models.TextField(default="")
    # Where the file system that holds the folder was mounted when it was last listed.
    mount = models.TextField(default="")

    @property
    def hold_key(self) -> str:
        return f"file_watcher:{self.pk}"

    @property
    def waiting_files(self) -> models.QuerySet[SeenFile]:
        return self.files.filter(handled=False, gone_at=None).order_by("changed_at", "name")[:RECENT]


class SeenFile(models.Model):
    watch = models.ForeignKey(Watch, models.CASCADE, related_name="files", db_index=False)
    name = models.TextField()
    size = models.BigIntegerField()
    # These three are only compared, and may not fit a column of numbers.
    modified = models.CharField(max_length=32)
    touched = models.CharField(max_length=32)
    inode = models.CharField(max_length=40)
    # When it was first seen as it is now.
    changed_at = models.DateTimeField()
    handled = models.BooleanField()
    # A missing file is remembered, since a share that is not mounted looks like an empty folder.
    gone_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["watch", "name"], name="one_row_per_file")]
