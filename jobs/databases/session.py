"""A session in a user's database: one transaction, which a stop or a time limit can end on the server."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property

from django.conf import settings
lazy from sqlalchemy import Connection, StaticPool, create_engine, event

from jobs.actions.base import ActionFailed
from jobs.databases import leftovers
from jobs.databases.action import DatabaseAction
from jobs.databases.connecting import Target, translating_errors
from jobs.databases.drivers import Driver
from jobs.engine.execution import Execution
from schedulerweb.core.access import Actor
from schedulerweb.core.errors import Invalid
from schedulerweb.core.models import Role

__all__ = ["DatabaseAction", "Session", "open_for_page", "open_session"]

PAGE_SECONDS = 15.0
# A cancel that arrives between two statements is lost, so it is sent again.
CANCEL_AGAIN_SECONDS = 1.0


class Session:
    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        # SQLAlchemy's name: postgresql, oracle, mysql, mssql or sqlite.
        self.dialect: str = driver.spec.dialect
        # The server has confirmed that the transaction is over.
        self.has_ended = False
        self._work_done, self._closed = threading.Event(), threading.Event()

    @cached_property
    def connection(self) -> Connection:
        """Ask for it before anything else is done, since SQLAlchemy begins with a rollback."""
        options = {"use_native_hstore": False} if self.dialect == "postgresql" else {}
        engine = create_engine(
            f"{self.driver.scheme}://",
            creator=lambda: self.driver.raw,
            poolclass=StaticPool,
            pool_reset_on_return=None,
            hide_parameters=True,
            **options,
        )
        event.listen(engine, "begin", lambda _: self.driver.begin())
        return engine.connect()

    def interrupt(self, force: bool) -> None:
        over = self._closed if force else self._work_done
        while not over.is_set():
            try:
                self.driver.kill() if force else self.driver.cancel()
            except Exception as error:
                if not over.is_set():
                    self.driver.say(f"[schedulerweb] The server was not told to stop: {error}")
                # Trying again could mean one failed login after another.
                return
            over.wait(CANCEL_AGAIN_SECONDS)

    def commit(self) -> None:
        self._work_done.set()
        self.driver.collect_messages()
        self.driver.commit()
        self.has_ended = True

    def roll_back(self) -> None:
        self._work_done.set()
        with suppress(*self.driver.errors):
            self.driver.raw.rollback()
            self.has_ended = True
            self.driver.collect_messages()

    def close(self) -> None:
        self._work_done.set()
        self._closed.set()
        if "connection" in vars(self):
            self.connection.invalidate()
        self.driver.close()


@contextmanager
def open_session(execution: Execution, action: DatabaseAction) -> Iterator[Session]:
    """Commits if the block ends well, and otherwise rolls back. Raises ActionFailed, or Held before any work."""
    with execution.database():
        target = Target.named(execution.namespace, action.connection)
        leftovers.wait_for_earlier_sessions(execution.claim.job_id)
    snapshot, opened_at = execution.snapshot, time.monotonic()
    driver = target.connect_for_run(execution)
    autocommit = action.commits_itself(driver.spec.dialect)
    with closing(Session(driver)) as session, translating_errors(driver):
        label = f"schedulerweb run {execution.claim.run_id} {snapshot.namespace}.{snapshot.job_name}"
        driver.set_up(snapshot.time_zone, action.nls_env, label)
        driver.may_write = True
        if autocommit:
            driver.commit_each_statement()
        driver.say = lambda line: execution.log.write(f"{line}\n".encode(errors="replace"))
        with (
            leftovers.recorded(execution, target.connection, driver.identity, lambda: session.has_ended),
            execution.interruptible(session.interrupt),
        ):
            try:
                refuse_if_stopped(execution)
                yield session
                if not autocommit:
                    refuse_if_stopped(execution)
                    # Its run has been closed as lost meanwhile, and perhaps done again.
                    if execution.guardian.starved_since(opened_at):
                        raise ActionFailed("The worker froze.")
                session.commit()
            except BaseException:
                session.roll_back()
                if not session.has_ended:
                    execution.log.note("The session broke off. The server rolls back what it had not committed.")
                elif not autocommit:
                    execution.log.note("Rolled back what was not committed.")
                raise


def refuse_if_stopped(execution: Execution) -> None:
    if execution.ending:
        raise ActionFailed(execution.ending.error)


@contextmanager
def open_for_page(
    actor: Actor, namespace: str, connection_name: str, seconds: float = PAGE_SECONDS
) -> Iterator[Session]:
    """For a preview: it always rolls back, and is cut off after `seconds`. Raises Invalid."""
    actor.require(Role.EDITOR, namespace)
    with refusing_failures():
        target = Target.named(namespace, connection_name)
        actor.require(Role.EDITOR, target.connection.namespace_id)
        with briefly(target.connect_outside_run(), seconds) as session:
            yield session


@contextmanager
def briefly(driver: Driver, seconds: float = PAGE_SECONDS) -> Iterator[Session]:
    with closing(Session(driver)) as session:
        limit = threading.Timer(seconds, session.interrupt, [True])
        limit.daemon, deadline = True, time.monotonic() + seconds
        limit.start()
        try:
            with translating_errors(driver):
                driver.set_up(settings.TIME_ZONE, {}, "schedulerweb")
                yield session
        except ActionFailed as failure:
            if time.monotonic() < deadline:
                raise
            raise ActionFailed(f"The database took more than {seconds:g} seconds, so it was cut off.") from failure
        finally:
            session.roll_back()
            limit.cancel()


@contextmanager
def refusing_failures() -> Iterator[None]:
    try:
        yield
    except ActionFailed as failure:
        raise Invalid(str(failure)) from failure
