"""The watchdog. It needs only the database and a mail server, since it must report the death of everything else."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from django.core.mail.utils import DNS_NAME
from django.db import DatabaseError, InterfaceError, connection

from jobs.engine.presence import Presence, connect_for_engine
from jobs.engine.recover import Recovery
from jobs.models import ProcessRole
from monitoring.lanes import Chore, Lane, connect_to_current_database
from monitoring.oncall.channel_delivery import finish_posting
from monitoring.oncall.kept_lifeline import keep
from monitoring.oncall.lifeline import CANNOT_START, NO_DATABASE, Lifeline
from monitoring.rounds import all_tasks
from monitoring.tasks import PROMPT, SLOW, Task, with_work

logger = logging.getLogger(__name__)

PASS_SECONDS = 1.0
# After this long without a good pass, it mails without the database.
STUCK_SECONDS = 30.0
_SELF_CHECK_SECONDS = 2.0
_STOPPING_SECONDS = 15
# Recovery must look every few seconds, however long that takes, or it starts its wait afresh.
_RECOVERY_SECONDS = 3.5


class Watchdog:
    """Several threads, so that neither a hanging server, a slow query nor a locked database silences the rest."""

    def __init__(self, expects_engine: Callable[[], bool]) -> None:
        """No engine is expected while `up` shuts it down."""
        self._lifeline = Lifeline.read()
        self._presence = Presence(ProcessRole.WATCHDOG)
        self._recovery, self._recovery_due = Recovery(), 0.0
        self._stopping = threading.Event()
        self._good_pass_at = time.monotonic()
        self._has_passed = False
        self._trouble = ""
        self._told_stuck = NO_DATABASE.marker.exists()
        # Only a failure from before this start is over. A later one is another process's.
        self._has_failed_to_start = CANNOT_START.marker.exists()
        self._threads: dict[Callable[[], None], threading.Thread] = {}
        tasks = all_tasks(lambda: expects_engine() and self._recovery.is_steady, lambda: not self._is_stuck)
        tasks.append(Task("read whom to tell", self._read_lifeline, 30))
        self._chores = {task: Chore(task) for task in tasks}
        self._lanes = {task.lane: Lane(task.lane) for task in tasks if task.lane != PROMPT}

    def keep_running(self) -> None:
        """Starts its threads, and any that has died."""
        for task in (self._look_often, self._watch_itself):
            if task not in self._threads or not self._threads[task].is_alive():
                self._threads[task] = threading.Thread(target=task, name=task.__name__, daemon=True)
                self._threads[task].start()

    def stop(self) -> None:
        """After a last pass, so that what the shutdown stopped is still mailed."""
        self._stopping.set()
        deadline = time.monotonic() + _STOPPING_SECONDS
        for thread in self._threads.values():
            thread.join(max(deadline - time.monotonic(), 0))
        for lane in self._lanes.values():
            lane.close(deadline - time.monotonic())
        finish_posting(deadline - time.monotonic())

    @property
    def _is_stuck(self) -> bool:
        return time.monotonic() - self._good_pass_at > STUCK_SECONDS

    def _read_lifeline(self) -> None:
        """For the day on which the database is out of reach."""
        self._lifeline = Lifeline.read()

    def _look_often(self) -> None:
        last = False
        while not last:
            last, has_more = self._stopping.is_set(), False
            try:
                has_more = self._look(is_last=last)
            except Exception as error:
                if str(error) != self._trouble:
                    is_ours = not isinstance(error, DatabaseError)
                    logger.error("The watchdog failed, and keeps trying: %s", error, exc_info=is_ours)
                self._trouble = str(error)
                self._recovery.interrupted()
                connection.close()
            self._stopping.wait(0.01 if has_more else PASS_SECONDS)
        with suppress(DatabaseError, InterfaceError):
            self._presence.leave()
        connection.close()

    def _look(self, *, is_last: bool) -> bool:
        """Whether there is more to do at once."""
        connect_to_current_database()
        self._presence.renew()
        has_more = False
        errors: list[str] = []
        wanted = with_work(tasks := list(self._chores))
        for task in tasks:
            chore = self._chores[task]
            if is_last and task.lane != SLOW and task.seconds <= PASS_SECONDS:
                chore.make_due()
            if task not in wanted or not chore.is_due:
                continue
            if task.lane != PROMPT:
                self._lanes[task.lane].offer(chore)
                continue
            has_more |= chore.do()
            errors += filter(None, [chore.error])
            # What it did may be work for a later task, and an alert should not wait a pass for each.
            connect_for_engine()
            wanted = with_work(tasks)
        if time.monotonic() > self._recovery_due:
            self._recovery_due = time.monotonic() + _RECOVERY_SECONDS
            self._recovery.look()
        self._trouble = errors[0] if errors else ""
        if not errors:
            self._good_pass_at, self._has_passed = time.monotonic(), True
        return has_more

    def _watch_itself(self) -> None:
        DNS_NAME.get_fqdn()  # Django looks this up for its first mail, which can take seconds.
        stuck_passes, kept = 0, None
        while not self._stopping.wait(_SELF_CHECK_SECONDS):
            # On this thread, since it may wait for a mail server. What fails is tried again with the next reading.
            if kept is not self._lifeline and not keep(kept := self._lifeline):
                self._forget_what_was_told()
            if self._has_failed_to_start and self._has_passed:
                self._has_failed_to_start = False
                self._lifeline.tell(CANNOT_START, "")
            # After this whole process was paused, the other threads need a moment to catch up.
            stuck_passes = stuck_passes + 1 if self._is_stuck else 0
            is_stuck = stuck_passes > 2 or (self._told_stuck and not self._has_passed)
            if is_stuck != self._told_stuck and self._lifeline.is_complete:
                self._tell_stuck(is_stuck)

    def _forget_what_was_told(self) -> None:
        """An empty database is no recovery."""
        self._told_stuck = self._has_failed_to_start = False
        for emergency in (NO_DATABASE, CANNOT_START):
            with suppress(OSError):
                emergency.marker.unlink()

    def _tell_stuck(self, is_stuck: bool) -> None:
        cause = self._trouble or "It does not answer, or another process holds a lock."
        if self._lifeline.tell(NO_DATABASE, cause if is_stuck else ""):
            self._told_stuck = is_stuck
        else:
            self._stopping.wait(STUCK_SECONDS)
