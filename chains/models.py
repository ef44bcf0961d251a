from functools import cached_property
from typing import Any

from django.db import models
from django.utils import timezone

from chains.spec import ChainSpec
from jobs.models import Run
from schedulerweb.core import clock
from schedulerweb.core.models import Definition, User


class ChainVersion(models.Model):
    """Never changes. Each save that alters a chain's steps, rules, parameters or interval adds one."""

    chain = models.ForeignKey(Definition, models.PROTECT, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    stored_spec = models.JSONField()
    created_at = models.DateTimeField(default=clock.now)
    created_by = models.CharField(max_length=300)

    class Meta:
        get_latest_by = "number"
        constraints = [models.UniqueConstraint(fields=["chain", "number"], name="one_version_per_number")]

    @cached_property
    def spec(self) -> ChainSpec:
        return ChainSpec.model_validate(
            self.stored_spec | {"namespace": self.chain.namespace_id, "name": self.chain.name}
        )

    def report(self) -> dict[str, Any]:
        saved = timezone.localtime(self.created_at).isoformat("T", "seconds")
        return {"version": self.number, "created_at": saved, "created_by": self.created_by, **self.stored_spec}


class ChainDraft(models.Model):
    """One person's unpublished changes. Without an owner, it is the command line's."""

    chain = models.ForeignKey(Definition, models.CASCADE, related_name="drafts", db_index=False)
    owner = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    # The published chain that it began from, as a state's content, and the definition's revision then.
    base = models.JSONField()
    base_revision = models.PositiveIntegerField()
    # Its first state then differs from `base` too.
    is_merged = models.BooleanField(default=False)
    # Of the state that it is in. Undo and redo move it.
    number = models.PositiveIntegerField(default=0)
    revision = models.PositiveIntegerField(default=0)
    changed_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["chain", "owner"], name="one_draft_per_person"),
            models.UniqueConstraint(fields=["chain"], condition=models.Q(owner=None), name="one_draft_without_owner"),
        ]

    @property
    def has_changes(self) -> bool:
        return self.number > 0 or self.is_merged


class DraftState(models.Model):
    draft = models.ForeignKey(ChainDraft, models.CASCADE, related_name="states", db_index=False)
    number = models.PositiveIntegerField()
    # Of the edit that led here.
    label = models.TextField(default="")
    content = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["draft", "number"], name="one_state_per_number")]


class ChainRun(models.Model):
    """What a run of a chain, nested or not, has beside its Run. The state of its steps is in their Runs."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="chain_run")
    # None for a chain that an action generated.
    version = models.ForeignKey(ChainVersion, models.PROTECT, null=True, related_name="runs")
    # Of `plan`, which processes cache under it.
    digest = models.CharField(max_length=64)
    # What this run sets otherwise than its version: {"skip": {"LOAD": true}}.
    flags = models.JSONField(default=dict)
    # How it is to be recorded, once it has been told to end. It ends when its steps' processes have.
    ending = models.JSONField(null=True)
    times_out_at = models.DateTimeField(null=True)
    # Set when a repair reopens it: the `nested` runs to reopen and the steps to `start`, once it has its turn again.
    on_resume = models.JSONField(null=True)
    plan = models.TextField()  # chains.engine.plan.Plan, as JSON text
