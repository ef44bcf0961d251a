"""What the rules can see of a step."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

STOPPED_CODE = 1013
# A chain ends with this when END asks for the code of a step that has not completed.
NO_CODE = 27435


class State(StrEnum):
    NOT_STARTED = "NOT_STARTED"
    SCHEDULED = "SCHEDULED"
    RUNNING = "RUNNING"
    RETRY_SCHEDULED = "RETRY SCHEDULED"
    PAUSED = "PAUSED"
    STALLED = "STALLED"
    SUCCEEDED = "SUCCEEDED"
    FAILED = "FAILED"
    STOPPED = "STOPPED"


COMPLETED = frozenset({State.SUCCEEDED, State.FAILED, State.STOPPED})
# While any step is in one of these, the chain has not stalled.
ACTIVE = frozenset({State.SCHEDULED, State.RUNNING, State.RETRY_SCHEDULED, State.PAUSED})
STOPPABLE = frozenset({State.SCHEDULED, State.RUNNING, State.RETRY_SCHEDULED, State.STALLED})


class StepState(NamedTuple):
    state: State = State.NOT_STARTED
    error_code: int | None = None
    start_date: datetime | None = None
    end_date: datetime | None = None

    @property
    def code(self) -> int | None:
        """ERROR_CODE as rules see it: none until completed, never negative, and 0 only after success."""
        if self.state == State.SUCCEEDED:
            return 0
        if self.state == State.FAILED:
            return abs(self.error_code or 1)
        return STOPPED_CODE if self.state == State.STOPPED else None

    def __str__(self) -> str:
        return f"FAILED {self.code}" if self.state == State.FAILED and self.code != 1 else self.state.value


# A step that is left out has not started.
States = Mapping[str, StepState]

NOT_STARTED = StepState()
SUCCEEDED = StepState(State.SUCCEEDED)
FAILED = StepState(State.FAILED, 1)
STOPPED = StepState(State.STOPPED)


@dataclass(frozen=True, slots=True)
class Flags:
    """The steps that have each attribute set, in one run."""

    skip: frozenset[str] = frozenset()
    pause: frozenset[str] = frozenset()
    pause_before: frozenset[str] = frozenset()


NO_FLAGS = Flags()
