"""Read-only views with Oracle's names. They are dropped before `migrate` and made after it, so they block none."""

import logging
from typing import Any

from django.db import connection, transaction
lazy from django.db.migrations.executor import MigrationExecutor

from schedulerweb.core.database import is_embedded
lazy from monitoring.sql_views.dialects import Postgres, Sqlite
lazy from monitoring.sql_views.queries import QUERIES

logger = logging.getLogger(__name__)

VIEWS = ("jobs", "job_run_details", "running_jobs", "running_chains", "windows")
_SYNONYMS = ("all", "user")
NAMES = [f"{prefix}_scheduler_{view}" for prefix in (*_SYNONYMS, "dba") for view in VIEWS]

_BUILT_ON_OURS = """
    WITH ours AS (SELECT oid FROM pg_class WHERE relname = ANY(%s) AND pg_table_is_visible(oid))
    SELECT DISTINCT rule.ev_class::regclass::text, pg_get_viewdef(rule.ev_class)
    FROM pg_depend JOIN pg_rewrite rule ON rule.oid = objid AND classid = 'pg_rewrite'::regclass
    WHERE refobjid IN (SELECT oid FROM ours) AND rule.ev_class NOT IN (SELECT oid FROM ours)"""
# Grants go with a dropped view, so they are given to a role that is known by its name.
_READERS = "SELECT quote_ident(rolname) FROM pg_roles WHERE rolname = current_database() || '_reporting'"


def before_migrating(plan: list[Any], **_: Any) -> None:
    if plan:
        _drop()


def after_migrating(**_: Any) -> None:
    executor = MigrationExecutor(connection)
    # They fit today's tables only.
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        make_views()


@transaction.atomic
def _drop() -> None:
    with connection.cursor() as cursor:
        if not is_embedded():
            cursor.execute(_BUILT_ON_OURS, [NAMES])
            for name, query in cursor.fetchall():
                logger.warning("A view was built on ours, and goes with them:\nCREATE VIEW %s AS %s", name, query)
        for name in NAMES:
            cursor.execute(f"DROP VIEW IF EXISTS {name}" + " CASCADE" * (not is_embedded()))


@transaction.atomic
def make_views() -> None:
    """PostgreSQL replaces them in place, so a release without a migration may add columns only at the end."""
    dialect, create = (Sqlite(), "CREATE VIEW") if is_embedded() else (Postgres(), "CREATE OR REPLACE VIEW")
    if is_embedded():
        _drop()
    with connection.cursor() as cursor:
        for view in VIEWS:
            cursor.execute(f"{create} dba_scheduler_{view} AS {QUERIES[view](dialect)}")
            for prefix in _SYNONYMS:
                cursor.execute(f"{create} {prefix}_scheduler_{view} AS SELECT * FROM dba_scheduler_{view}")
        for (role,) in () if is_embedded() else cursor.execute(_READERS).fetchall():
            cursor.execute(f"GRANT SELECT ON {', '.join(NAMES)} TO {role}")
