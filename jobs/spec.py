"""What defines a job."""

from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from jobs.actions.base import AnyAction
from jobs.expectations import Expectations
from jobs.notifications.spec import Notifying
from jobs.scheduled import Scheduled
from jobs.triggers.spec import Triggered
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.definitions.spec import DefinitionSpec, Spec, field_error
from schedulerweb.core.definitions.types import Duration, KeysReferTo, Line, QualifiedName, RefersTo

DEFAULT_QUEUE = "default"
DEFAULT_STOP_GRACE = timedelta(seconds=10)


# A counted \w in the pattern would take pydantic 40 ms to compile, for each spec that has the field.
QueueName = Annotated[str, Field(max_length=128, pattern=r"^[\w.-]+$"), AfterValidator(str.lower)]
Count = Annotated[int, Field(ge=1, le=1_000_000)]
# Each of these has `job_timing(catalog)`, which gives the Timing of a job that names it.
SCHEDULE_KINDS = ("schedule", "window", "window_group", "file_watcher")
ResourceUnits = Annotated[
    dict[QualifiedName, Count],
    KeysReferTo(("resource",)),
    Field(max_length=100, description="Units held while it runs."),
]


class RunPolicy(Spec):
    """How a run is stopped and retried."""

    timeout: Duration | None = Field(
        default=None, description="Stops and fails an attempt that takes longer, such as 2h30m."
    )
    stop_grace: Duration = Field(
        default=DEFAULT_STOP_GRACE, description="How long a stopped run may clean up before it is killed."
    )
    retries: int = Field(default=0, ge=0, le=100, description="How many times a failed run is tried again.")
    retry_delay: Duration = Field(default=timedelta(minutes=1), description="The wait before the first retry.")
    retry_backoff: float = Field(default=2, ge=1, le=10, description="Each wait is this many times the one before.")
    restart_on_failure: bool = Field(
        default=False, description="Oracle's retries: six, after 1, 10, 100 ... seconds, but not past the next run."
    )
    restart_on_recovery: bool = Field(
        default=False, description="Run again if the worker is lost. The work may then be done twice."
    )
    restartable: bool = Field(default=False, description="Both restart on failure and restart on recovery.")


class JobSpec(Notifying, Expectations, Triggered, RunPolicy, Scheduled, DefinitionSpec):
    action: AnyAction
    schedule_name: Annotated[QualifiedName, RefersTo(SCHEDULE_KINDS)] = Field(
        default="",
        title="Named schedule",
        description="A schedule, window, window group or file watcher, in place of a calendar.",
    )
    stop_on_window_close: bool = Field(default=False, description="Stop a run when the window that started it closes.")
    enabled: bool = Field(default=False, description="An enabled job with no schedule runs once, straight away.")
    owner: Line = Field(default="", description="Who answers for this job. Named in every alert.")
    escalation_contact: Line = Field(default="", description="Whom to call when the owner does not answer.")
    max_runs: Count | None = Field(default=None, description="After this many scheduled runs the job is COMPLETED.")
    max_failures: Count | None = Field(
        default=None, description="After this many scheduled runs fail in a row, the job is BROKEN and stops."
    )
    missed_runs: Literal["once", "skip", "all"] = Field(
        default="once",
        description="After downtime or an overrun: catch up once, skip the missed times, or run them all.",
    )
    catch_up_limit: int = Field(default=100, ge=1, le=10_000, description="With 'all': the most runs to catch up.")
    job_priority: int = Field(default=3, ge=1, le=5, title="Priority", description="1 starts first, 5 last.")
    queue: QueueName | None = Field(
        default=None, description="Only its workers run the job. Without one, the class's, or else 'default'."
    )
    job_class: Annotated[QualifiedName, RefersTo(("job_class",))] = Field(
        default="", description="Shares slots, a queue and a retention."
    )
    resources: ResourceUnits = {}
    schedule_limit: Duration | None = Field(
        default=None, description="A scheduled run that cannot start within this is skipped."
    )
    auto_drop: bool = Field(default=False, description="Drop the job once it has finished well. Its history stays.")

    @model_validator(mode="after")
    def _one_way_to_start(self) -> Self:
        if self.schedule_name and (self.repeat_interval or self.start_date or self.end_date):
            raise field_error("schedule_name", "A named schedule replaces the calendar and both dates. Clear those.")
        if self.retries and (self.restartable or self.restart_on_failure):
            raise field_error("retries", "Choose one: retries of your own, or Oracle's restart on failure.")
        return self

    def changed(self, /, **fields: Any) -> Self:
        """Enabling or disabling outright ends a pause, so a copy never enables itself. Enabling ends retirement."""
        ended: dict[str, Any] = {"disabled_until": None} if "enabled" in fields else {}
        return super().changed(**ended | ({"retired": False} if fields.get("enabled") else {}) | fields)


class Snapshot(RunPolicy):
    """All that a worker needs. A run keeps its own copy, so editing a job never changes a run in progress."""

    namespace: str
    job_name: str
    time_zone: str
    action: AnyAction
    # Where bare names are looked up, for the step of a chain from another namespace.
    names_in: str = ""

    @classmethod
    def of(cls, job: JobSpec, catalog: Catalog) -> Self:
        shared = {name: getattr(job, name) for name in cls.model_fields.keys() & job.model_fields_set}
        action = job.action.resolved(catalog, job.namespace)
        return cls(
            **shared | {"namespace": job.namespace, "time_zone": job.time_zone, "action": action}, job_name=job.name
        )
