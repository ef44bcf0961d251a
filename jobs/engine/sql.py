"""The few statements that every run passes through, in plain SQL for speed. Everything else uses the ORM."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple, overload

from django.db import connection

from jobs.engine.batches import Rows, Statement, execute
from jobs.engine.execution import HEAD_START, Claim, Result
from jobs.logs import HEAD_BYTES, LogBatch
from schedulerweb.core import clock
from schedulerweb.core.text import printable

MAX_ERROR_LENGTH = 4000
_EFFORT = "status, worker_name, started_at, ended_at, error_code, error, with_errors, end_reason"
# "family" is the id of the outermost run that a step is part of, or else the run's own.
_FAMILY = """(WITH RECURSIVE up(id, parent_id) AS (
                 SELECT jobs_run.id, jobs_run.parent_id
                 UNION ALL SELECT above.id, above.parent_id FROM jobs_run above JOIN up ON above.id = up.parent_id)
              SELECT min(id) FROM up)"""
_COLUMNS = {"queue": "queue", "id": "id", "family": _FAMILY}

LIMITS = Statement("SELECT limits FROM jobs_gate WHERE id = 1")
ANY_RUN_TO_START = "SELECT 1 FROM jobs_run WHERE status IN ('READY', 'WAITING')"
NEXT_DUE_TIME = Statement("SELECT min(next_run_at) FROM jobs_job WHERE next_run_at IS NOT NULL")


@overload
def stored(time: datetime) -> str: ...
@overload
def stored(time: datetime | None) -> str | None: ...
def stored(time: datetime | None) -> str | None:
    """As Django stores it in SQLite. PostgreSQL reads the same text in the session's zone, which is UTC."""
    return str(time.astimezone(UTC)).removesuffix("+00:00") if time else None


def moment(value: datetime | str) -> datetime:
    time = datetime.fromisoformat(value) if isinstance(value, str) else value
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _among(ids: Sequence[int]) -> Statement:
    """The end of a condition. PostgreSQL takes longer to set a statement up than to change a row, so rows share one."""
    if connection.vendor == "postgresql":
        return Statement("= ANY(%s)", [f"{{{','.join(map(str, ids))}}}"])
    return Statement(f"IN ({', '.join(['%s'] * len(ids))})", ids)


def active_runs(job_ids: Sequence[int]) -> Statement:
    among = _among(job_ids)
    return Statement(
        f"""SELECT job_id, cause, status, chain_state FROM jobs_run
            WHERE ended_at IS NULL AND job_id {among.text} AND cause <> 'STEP'""",
        among.values,
    )


class NewRun(NamedTuple):
    # Times as `stored` gives them. As datetimes, the two passes of a repeated hour would be equal.
    due: str
    expiry: str | None
    has_turn: bool


def insert_scheduled_runs(run: NewRun, job_ids: Sequence[int]) -> Statement:
    among = _among(job_ids)
    return Statement(
        f"""INSERT INTO jobs_run (job_id, cause, due_at, expires_at, status, has_turn, snapshot, queue, priority, needs)
            SELECT definition_id, 'SCHEDULE', %s, %s, %s, %s, snapshot, queue, priority, needs
            FROM jobs_job WHERE definition_id {among.text}
            ON CONFLICT (job_id, due_at) WHERE cause = 'SCHEDULE' DO NOTHING""",
        [run.due, run.expiry, "READY" if run.has_turn else "QUEUED", run.has_turn, *among.values],
    )


class Advance(NamedTuple):
    following: str | None
    new_runs: int
    needs_settling: bool


def advance_jobs(advance: Advance, job_ids: Sequence[int]) -> Statement:
    among = _among(job_ids)
    return Statement(
        f"""UPDATE jobs_job
            SET next_run_at = %s, scheduled_count = scheduled_count + %s, needs_settling = needs_settling OR %s
            WHERE definition_id {among.text}""",
        [*advance, *among.values],
    )


def latest_record(job_id: int) -> Statement:
    return Statement(
        "SELECT id, error, missed_until FROM jobs_run WHERE job_id = %s AND parent_id IS NULL ORDER BY id DESC LIMIT 1",
        [job_id],
    )


def extend_gap(run_id: int, count: int, until: datetime) -> Statement:
    return Statement(
        "UPDATE jobs_run SET missed_count = missed_count + %s, missed_until = %s WHERE id = %s",
        [count, stored(until), run_id],
    )


def insert_gap(job_id: int, first: datetime, last: datetime, count: int, why: str) -> Statement:
    return Statement(
        """INSERT INTO jobs_run
               (cause, status, has_turn, queue, priority, job_id, due_at, missed_until, missed_count, error, ended_at)
           VALUES ('SCHEDULE', 'MISSED', FALSE, '', 3, %s, %s, %s, %s, %s, %s) ON CONFLICT DO NOTHING""",
        [job_id, stored(first), stored(last), count, why, stored(clock.now())],
    )


def raise_missed(job_id: int, due: datetime, *, is_watched: bool) -> Statement:
    """One at a time for a job that nothing listens to. A backlog of these would hold up the alerts for failures."""
    return Statement(
        """INSERT INTO jobs_event (type, job_id, run_id, detail, at, alerts_pending, triggers_pending)
           SELECT 'JOB_MISSED', job_id, id, '', ended_at, TRUE, %s FROM jobs_run run
           WHERE job_id = %s AND due_at = %s AND cause = 'SCHEDULE' AND (%s OR NOT EXISTS (
               SELECT 1 FROM jobs_event WHERE job_id = run.job_id AND alerts_pending AND type = 'JOB_MISSED'))""",
        [is_watched, job_id, stored(due), is_watched],
    )


def has_row(select: str) -> bool:
    """For a question that is asked every second, and so must cost far less than the ORM does. Each %s is now."""
    [[(answer,)]] = execute(Statement(f"SELECT EXISTS ({select})", [stored(clock.now())] * select.count("%s")))
    return bool(answer)


def take_turn_to_count() -> Iterator[Statement]:
    """SKIP LOCKED cannot enforce a count, so claims under limits go one at a time. On SQLite all writers do."""
    if connection.vendor == "postgresql":
        yield Statement("SELECT pg_advisory_xact_lock(hashtext('schedulerweb.limits'))")


def claim(
    worker: tuple[int, str], column: str, among: Sequence[Any], most: int, now: datetime, *, limits_checked: bool
) -> Statement:
    """The best ready runs whose `column`, one of _COLUMNS, is among these. None under limits that were not checked."""
    lock = "FOR NO KEY UPDATE SKIP LOCKED" if connection.vendor == "postgresql" else ""
    unlimited = "" if limits_checked else "AND NOT EXISTS (SELECT 1 FROM jobs_gate WHERE id = 1 AND limits <> '')"
    # MATERIALIZED: PostgreSQL may otherwise run the limited subquery again for each row, and claim too many.
    # + 0: SQLite compiles a statement anew for each value of a bare LIMIT.
    return Statement(
        f"""WITH best AS MATERIALIZED (
                SELECT id FROM jobs_run
                WHERE status = 'READY' AND {_COLUMNS[column]} IN ({", ".join(["%s"] * len(among))})
                    AND (expires_at IS NULL OR expires_at > %s) {unlimited}
                ORDER BY priority, id LIMIT %s + 0 {lock})
            UPDATE jobs_run
            SET status = 'RUNNING', attempt = attempt + 1, worker_id = %s, worker_name = %s,
                started_at = CASE WHEN due_at > %s AND due_at <= %s THEN due_at ELSE %s END,
                expires_at = NULL, error = '', error_code = NULL, end_reason = ''
            WHERE id IN (SELECT id FROM best)
            RETURNING priority, id, job_id, attempt, due_at, snapshot, parameters,
                (SELECT watched FROM jobs_job WHERE definition_id = job_id), parent_id""",
        [*among, at := stored(now), most, *worker, at, stored(now + HEAD_START), at],
    )


def claims_in(rows: Rows) -> list[Claim]:
    return [Claim(run, job, attempt, moment(due), *rest) for _, run, job, attempt, due, *rest in sorted(rows)]


def count_run(job_id: int, count: int = 1) -> Statement:
    """Also locks the job. Its row says whether the job needs settling."""
    return Statement(
        "UPDATE jobs_job SET run_count = run_count + %s WHERE definition_id = %s RETURNING needs_settling",
        [count, job_id],
    )


def end_attempt(result: Result) -> Statement:
    """Gives no row if the run is no longer this attempt's, as when it was closed as lost meanwhile."""
    outcome = result.outcome
    return Statement(
        """UPDATE jobs_run
           SET status = %s, error_code = %s, error = %s, with_errors = %s, end_reason = %s, ended_at = %s,
               outputs = %s, has_turn = FALSE
           WHERE id = %s AND attempt = %s AND status || '' = 'RUNNING'  -- so the planner takes the key, not run_status
           RETURNING step_name""",
        [
            *(str(outcome.status), outcome.error_code, printable(outcome.error[:MAX_ERROR_LENGTH])),
            *(outcome.with_errors, str(outcome.end_reason), stored(result.ended_at)),
            *(json.dumps(result.outputs) if result.outputs else None, result.run_id, result.attempt),
        ],
    )


def keep_attempt(result: Result) -> Statement:
    return Statement(
        f"""INSERT INTO jobs_attempt (run_id, number, {_EFFORT})
            SELECT id, attempt, {_EFFORT} FROM jobs_run WHERE id = %s AND attempt = %s AND ended_at = %s
            ON CONFLICT DO NOTHING""",
        [result.run_id, result.attempt, stored(result.ended_at)],
    )


def store_log(batch: LogBatch) -> Iterator[Statement]:
    """Harmless to repeat, which a worker does when it cannot tell whether a commit arrived."""
    for first_byte, data in batch.chunks:
        yield Statement(
            """INSERT INTO jobs_logchunk (run_id, attempt, first_byte, end_byte, data) VALUES (%s, %s, %s, %s, %s)
               ON CONFLICT DO NOTHING""",
            [batch.run_id, batch.attempt, first_byte, first_byte + len(data), data],
        )
    if batch.cut_until > HEAD_BYTES:
        yield Statement(
            "DELETE FROM jobs_logchunk WHERE run_id = %s AND attempt = %s AND first_byte >= %s AND end_byte <= %s",
            [batch.run_id, batch.attempt, HEAD_BYTES, batch.cut_until],
        )
