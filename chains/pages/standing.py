"""The one word that pages use for how a step stands."""

from chains.engine.states import state_of
from chains.rules import State
from jobs.models import ChainState, EndReason, Run, Status

TROUBLE = ("FAILED", "LOST", "STALLED", "WITH ERRORS", "RETRY SCHEDULED")
STANDING_FIELDS = (
    *("parent", "step_name", "superseded", "status", "chain_state", "attempt", "held_by"),
    *("with_errors", "end_reason", "error_code", "started_at", "ended_at"),
)


def standing_of(step: Run | None) -> str:
    """Finer than what the rules see, which take a skipped step as SUCCEEDED and one with no slot yet as RUNNING."""
    if step is None:
        return "NOT_STARTED"
    state = state_of(step).state
    if state == State.SUCCEEDED:
        return "SKIPPED" if step.chain_state == ChainState.SKIPPED else step.verdict
    if state == State.RUNNING and step.status != Status.RUNNING:
        return "BLOCKED" if step.held_by else "WAITING"
    return "LOST" if state == State.STOPPED and step.end_reason == EndReason.LOST else state.value
