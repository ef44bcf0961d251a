import fcntl
import gc
import os
import shutil

import pytest
import time_machine
from django.conf import settings as django_settings
from django.core.management import call_command
from django.db import connection
from django.test import Client
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings
from xdist import is_xdist_worker

from schedulerweb.core.access import Actor
from schedulerweb.core.database import prepare_database
from schedulerweb.core.models import Membership, Namespace, Role, User
from tests.support.clock import at

pytest_plugins = [
    "tests.support.servers",
    "tests.support.installation",
    "tests.support.api",
    "tests.support.browser",
    "tests.support.watching",
]

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


def pytest_collection_finish():
    """As the product's processes do, or a tenth of the time would go to searching the imports for garbage."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nIn CI a skip is a failure.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def bare_tables(request, tmp_path_factory, django_db_blocker):
    """A SQLite file with no key yet. Migrating takes seconds, so one of the testing processes does it for all."""
    own = tmp_path_factory.getbasetemp()
    path = (own.parent if is_xdist_worker(request) else own) / "schedulerweb.sqlite3"
    with path.with_suffix(".lock").open("w") as lock, django_db_blocker.unblock():
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            call_command("migrate", verbosity=0, skip_checks=True)
            connection.close()
            shutil.move(django_settings.DATABASES["default"]["NAME"], path)
    return path


@pytest.fixture(scope="session")
def django_db_setup(django_db_blocker, bare_tables):
    shutil.copy(bare_tables, django_settings.DATABASES["default"]["NAME"])
    with django_db_blocker.unblock():
        prepare_database()
        connection.close()
    shutil.copy(django_settings.DATABASES["default"]["NAME"], django_settings.HOME / "empty.sqlite3")


@pytest.fixture
def db(django_db_setup, django_db_blocker):
    """A fresh copy for each test, with real commits, so that threads and processes see what the test wrote."""
    name = django_settings.DATABASES["default"]["NAME"]
    with django_db_blocker.unblock():
        connection.close()
        for suffix in ("", "-wal", "-shm"):
            name.with_name(name.name + suffix).unlink(missing_ok=True)
        for kept in [*name.parent.glob("lifeline.json"), *name.parent.glob("told-of-*")]:
            kept.unlink()
        shutil.copy(django_settings.HOME / "empty.sqlite3", name)
        yield
        connection.close()


@pytest.fixture(autouse=True)
def quick_passwords(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@pytest.fixture
def admin(db):
    return Actor("admin", everywhere=Role.ADMIN)


@pytest.fixture
def visitor(db):
    """Gives a logged-in client with a role in one namespace; with no role, the installation's admin."""

    def log_in(role=None, namespace="DEFAULT"):
        name = f"{role.label.lower()}-of-{namespace.lower()}" if role else "admin"
        user, _ = User.objects.get_or_create(username=name, is_superuser=role is None)
        if role:
            Namespace.objects.get_or_create(name=namespace)
            Membership.objects.get_or_create(user=user, namespace_id=namespace, role=role)
        client = Client(HTTP_HOST="localhost")
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        client.user, client.actor = user, Actor.for_user(user)
        return client

    return log_in


@pytest.fixture
def clock(db):
    """Stands still at 09:30 on tests.support.clock's first day, until it is moved."""
    with time_machine.travel(at("09:30"), tick=False) as traveller:
        yield traveller


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """These mostly wait. Last, where pytest-django puts them, they would leave the cores idle."""
    items.sort(key=lambda item: item.path.name not in ("test_short_trial.py", "test_production.py", "test_up.py"))
