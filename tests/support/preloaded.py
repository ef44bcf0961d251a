"""What the fork server of `forked.py` imports once, for every process that it starts."""

import gc
import os
import sys
from importlib import import_module

import django
from django.conf import Settings, settings
from django.db import connections
from django.utils import timezone

from schedulerweb import cli, config

gc.disable()
os.environ["DJANGO_SETTINGS_MODULE"] = "schedulerweb.settings"
django.setup()
for name in (
    "schedulerweb.cli.commands",
    "schedulerweb.urls",
    "schedulerweb.processes.supervisor",
    "schedulerweb.processes.watchdog",
    "jobs.engine.worker",
    "django.db.backends.postgresql.base",
    "celery.app.trace",
    "celery.worker",
    "kombu.transport.redis",
    "celery.worker.consumer",
    "gunicorn.workers.gthread",
):
    import_module(name)
for kind in import_module("schedulerweb.core.definitions.kinds").KINDS.values():
    kind.spec.model_rebuild()
# Or each login would take a second.
import_module("django.contrib.auth.hashers").PBKDF2PasswordHasher.iterations = 1
assert "jobs.engine.broker" not in sys.modules, "It keeps the broker's address from its import on."
gc.freeze()


def _read_settings_anew():
    for cached in (config.home, config._settings_file, config.secret_key, timezone.get_default_timezone):
        cached.cache_clear()
    del sys.modules["schedulerweb.settings"], connections["default"], connections.settings
    known, connections._settings = settings._wrapped, None
    # Over the old ones, to which apps have added their defaults.
    vars(known).update(vars(Settings("schedulerweb.settings")))
    settings._wrapped = known


def run(arguments, environment, folder, streams):
    """As `schedulerweb ARGUMENTS` in a session of its own. The streams are paths."""
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND if descriptor else os.O_RDONLY), descriptor)
    sys.argv, sys.stdin = ["schedulerweb", *arguments], os.fdopen(0)
    _read_settings_anew()
    cli.main()
