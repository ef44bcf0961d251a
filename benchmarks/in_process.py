"""A new installation, on SQLite or with --postgres, which this process's Django works on too."""

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import django

from tests.support.installation import Installation
from tests.support.servers import Postgres


def with_installation(measure: Callable[[Installation], None], description: str | None) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--postgres", action="store_true")
    postgres = Postgres(durable=True) if parser.parse_args().postgres else None
    with tempfile.TemporaryDirectory() as folder:
        installation = Installation(Path(folder), DATABASE_URL=postgres.url() if postgres else "")
        try:
            installation.cli("migrate")
            os.environ |= installation.environment | {"DJANGO_SETTINGS_MODULE": "schedulerweb.settings"}
            django.setup()
            measure(installation)
        finally:
            installation.kill_all()
            if postgres:
                postgres.remove()
