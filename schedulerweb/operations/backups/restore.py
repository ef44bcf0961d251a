"""Makes an installation from a backup. Until all of it has worked, whatever was there stays as it was."""

import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from schedulerweb import config
from schedulerweb.core.access import Actor
from schedulerweb.core.database import is_embedded, preparing, stored_fingerprint, unknown_among
from schedulerweb.core.encryption import key_fingerprint
from schedulerweb.core.errors import Conflict, Invalid
from schedulerweb.core.models import Definition, User
from schedulerweb.operations.backups.aftermath import put_in_order
from schedulerweb.operations.backups.archive import Archive, Header, damaged
from schedulerweb.operations.backups.backup import own_folder, private_file, save_backup, timed_name
from schedulerweb.operations.backups.tables import fill_table, models_after
from schedulerweb.operations.upgrading import hold_data_folder, refuse_while_running

# These say where the installation is, so they are expected to differ.
_OF_THE_PLACE = {"HOME", "DATABASE_URL", "BROKER_URL", "SECRET_KEY", "TIME_ZONE"}


def restore(actor: Actor, file: IO[bytes], *, replace: bool = False, moving: bool = False) -> list[str]:
    """Returns what its user should know. With `moving`, the original has stopped for good, and this goes on for it."""
    archive = Archive(file)
    if unknown_among(archive.header.migrations, MigrationLoader(None)):
        raise Invalid("The backup was made by a newer schedulerweb. Upgrade this program.")
    key = _key_for(archive.header)
    try:
        with hold_data_folder(), preparing():
            is_used = _is_used()
            if is_used and not replace:
                raise Conflict(
                    "There is an installation here already. Restore into a new data folder or an empty database, "
                    "or give --replace, which sets this one aside."
                )
            with suppress(DatabaseError):  # A damaged database is the usual reason to restore.
                refuse_while_running("restore")
            aside = own_folder() / f"{timed_name('replaced')}-{secrets.token_hex(2)}"
            with _in_a_new_file(aside, is_used) if is_embedded() else _in_place(aside, is_used):
                settings.SECRET_KEY = key
                _load(archive)
                notes = put_in_order(actor, archive.header.made_at, moving=moving)
            notes += _install_key(key, aside)
    except DatabaseError as error:
        raise Conflict(f"The database did not take the backup, so nothing was changed: {error}") from error
    notes += [f"What was here before is now in {aside}."] * aside.exists()
    return notes + _differences(archive.header)


def _key_for(header: Header) -> str:
    given = config.setting("SECRET_KEY")
    stored = config.key_file().read_text().strip() if config.key_file().exists() else ""
    if (key := given or header.key or stored) and key_fingerprint(key) == header.key_fingerprint:
        return key
    if header.key:
        raise Invalid(
            "SCHEDULERWEB_SECRET_KEY is not the key of this backup. Unset it, and the backup's key is written to "
            f"{config.key_file()}."
        )
    raise Invalid(
        f"This backup has no key in it. Put the original's in {config.key_file()} or SCHEDULERWEB_SECRET_KEY."
    )


def _is_used() -> bool:
    """Tables that `migrate` has just made hold nothing to lose."""
    try:
        tables = connection.introspection.table_names()
        if Definition._meta.db_table not in tables and "django_migrations" in tables and not is_embedded():
            raise Conflict("This database belongs to another program. Restore into an empty one.")
        return Definition._meta.db_table in tables and (Definition.objects.exists() or User.objects.exists())
    except DatabaseError:
        if is_embedded():
            return True
        raise


@contextmanager
def _in_a_new_file(aside: Path, is_used: bool) -> Iterator[None]:
    """The old file is never opened for this, so it may be damaged, or a newer release's."""
    path: Path = connection.settings_dict["NAME"]
    connection.close()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".unfinished-") as folder:
        connection.settings_dict["NAME"] = draft = Path(folder, path.name)
        try:
            # SQLite cannot turn this off inside a transaction, and migrations need it off.
            connection.disable_constraint_checking()
            with connection.cursor() as cursor:
                cursor.execute("PRAGMA journal_mode=DELETE")  # So that the commit leaves everything in the one file.
            with transaction.atomic():
                yield
        finally:
            connection.close()
            connection.settings_dict["NAME"] = path
        journals = [each for end in ("-wal", "-shm") if (each := Path(f"{path}{end}")).exists()]
        if is_used:
            aside.mkdir(mode=0o700)
            for each in [path, *journals]:
                each.rename(aside / each.name)
        for journal in journals:
            journal.unlink(missing_ok=True)
        draft.replace(path)


@contextmanager
def _in_place(aside: Path, is_used: bool) -> Iterator[None]:
    loader = MigrationLoader(connection)
    if unknown_among(loader.applied_migrations, loader):
        raise Conflict("This database was made by a newer schedulerweb. Restore into an empty one.")
    if is_used:
        aside.mkdir(mode=0o700)
    try:
        if is_used:
            save_backup(aside / "schedulerweb.backup", with_key=stored_fingerprint() == key_fingerprint())
        with transaction.atomic(), connection.cursor() as cursor:
            for table in [*models_after(loader, loader.applied_migrations), "django_migrations"]:
                cursor.execute(f"DROP TABLE IF EXISTS {connection.ops.quote_name(table)} CASCADE")
            yield
    except Conflict, Invalid:
        shutil.rmtree(aside, ignore_errors=True)  # It was rolled back for certain.
        raise


def _load(archive: Archive) -> None:
    """Into the tables as the backup's release had them, and then on through any later migrations."""
    executor, migrations = MigrationExecutor(connection), archive.header.migrations
    latest = {app: name for app, name in sorted(migrations) if (app, name) in executor.loader.graph.nodes}
    executor.migrate(list(latest.items()))
    connection.check_constraints()  # It leaves them all deferred, which migrations do not.
    models = models_after(executor.loader, migrations)
    try:
        for table in archive.tables():
            fill_table(models[table.name], table)
    except (LookupError, TypeError, ValueError) as error:
        raise damaged(error) from error
    connection.check_constraints()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)
        call_command("migrate", verbosity=0, skip_checks=True)
        for model in apps.get_models() if not is_embedded() else ():
            if model._meta.managed:
                cursor.execute(f"ANALYZE {connection.ops.quote_name(model._meta.db_table)}")


def _install_key(key: str, aside: Path) -> list[str]:
    path = config.key_file()
    if path.exists() and (aside.exists() or path.read_text().strip() != key):
        aside.mkdir(mode=0o700, exist_ok=True)
        shutil.copy(path, aside)
    if config.setting("SECRET_KEY"):
        return []
    with private_file(path) as file:
        file.write(f"{key}\n".encode())
    return [] if is_embedded() else [f"Every host needs the key that is now in {path}."]


def _differences(header: Header) -> list[str]:
    notes = []
    if missing := sorted(set(header.settings) - config.names_given() - _OF_THE_PLACE):
        notes.append(f"The original had these settings, which are not set here: {', '.join(missing)}.")
    if header.time_zone != settings.TIME_ZONE:
        notes.append(f"The original's TIME_ZONE was {header.time_zone}, and here it is {settings.TIME_ZONE}.")
    return notes
