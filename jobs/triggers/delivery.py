"""Hands each message to its listeners, once and in order."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from django.db import OperationalError, connection, transaction

from jobs.models import Event, Job, Run
from jobs.triggers.models import Message, Outcome, Reaction
from jobs.triggers.payloads import job_message
from jobs.triggers.subscriptions import publish
from schedulerweb.core.models import Definition
from schedulerweb.core.text import printable
lazy from jobs.expressions import ExpressionError

logger = logging.getLogger(__name__)

BATCH = 50
# Runs wake the engine far more often than events come, so this question is kept as cheap as can be.
_ANY_WORK = """SELECT EXISTS (SELECT 1 FROM jobs_event WHERE triggers_pending),
                      EXISTS (SELECT 1 FROM triggers_reaction WHERE outcome = 'PENDING')"""


@dataclass(frozen=True)
class Answer:
    outcome: Outcome
    reason: str = ""
    run: Run | None = None


class Listener(Protocol):
    """How the definitions of one kind react."""

    def jobs_of(self, listeners: set[Definition]) -> Iterable[int]:
        """The jobs whose runs `hear` may touch. They are locked before it is called."""

    def hear(self, listener: Definition, message: Message) -> Answer: ...

    def fail(self, listener: Definition, message: Message, reason: str) -> Run | None:
        """`hear` raised, and what it wrote is undone. Someone must be told."""


# By the key of a kind. Apps add to it in AppConfig.ready().
LISTENERS: dict[str, Listener] = {}


def deliver_events() -> float | None:
    with connection.cursor() as cursor:
        cursor.execute(_ANY_WORK)
        has_job_events, has_reactions = cursor.fetchone()
    if not (has_job_events or has_reactions):
        return None
    published = _publish_job_events() if has_job_events else 0
    return 0 if BATCH in (published, _settle_reactions()) else None


@transaction.atomic
def _publish_job_events() -> int:
    # A second dispatcher waits here, and then finds these events handled.
    pending = Event.objects.filter(triggers_pending=True).select_for_update(of=["self"], no_key=True).order_by("pk")
    events = list(pending.select_related("job__definition", "run").defer("job__snapshot", "run__snapshot")[:BATCH])
    publish([job_message(event) for event in events], only_if_heard=True)
    Event.objects.filter(pk__in=[event.pk for event in events]).update(triggers_pending=False)
    return len(events)


def _settle_reactions() -> int:
    pending = Reaction.objects.pending().order_by("pk")
    if not (batch := list(pending.select_related("listener", "message")[:BATCH])):
        return 0
    with transaction.atomic():
        jobs = {
            job
            for kind, listener in LISTENERS.items()
            for job in listener.jobs_of({each.listener for each in batch if each.listener.kind == kind})
        }
        list(Job.objects.locked().filter(pk__in=jobs).values_list("pk"))
        ours = set(pending.filter(pk__in=[each.pk for each in batch]).select_for_update().values_list("pk", flat=True))
        # Read again now that the locks are ours, and once for the batch.
        listeners = Definition.objects.in_bulk({each.listener_id for each in batch})
        for reaction in batch:
            if reaction.pk in ours:
                answer = _answer(listeners[reaction.listener_id], reaction.message)
                pending.filter(pk=reaction.pk).update(
                    outcome=answer.outcome, reason=printable(answer.reason), run=answer.run
                )
    return len(batch)


def _answer(listener: Definition, message: Message) -> Answer:
    try:
        with transaction.atomic():
            return LISTENERS[listener.kind].hear(listener, message)
    except OperationalError:
        raise
    except Exception as error:
        if isinstance(error, ExpressionError):
            reason = f"The condition could not be evaluated for event {message.pk}: {error}"
        else:
            logger.exception("Event %s could not be handed to %s", message.pk, listener)
            reason = f"The scheduler could not handle event {message.pk}: {type(error).__name__}: {error}"
        reason = printable(reason[:4000])
        return Answer(Outcome.FAILED, reason, LISTENERS[listener.kind].fail(listener, message, reason))
