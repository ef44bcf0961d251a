from typing import Any

from django.apps import AppConfig
from django.core.signals import request_started
from django.db.backends.signals import connection_created


def _turn_jit_off(connection: Any, **_: Any) -> None:
    """PostgreSQL overrates a subquery for each job, and would spend longer compiling a list than reading it."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET jit = off")


class CoreConfig(AppConfig):
    name = "schedulerweb.core"
    label = "core"

    def ready(self) -> None:
        from schedulerweb.core.accounts import logins  # noqa: F401 (it connects its receivers)
        from schedulerweb.core.clock import follow_database, follow_for_request
        from schedulerweb.core.models import Role
        from schedulerweb.core.pages.shell import LINKS, Link

        connection_created.connect(_turn_jit_off)
        connection_created.connect(follow_database)
        request_started.connect(follow_for_request)
        LINKS.append(Link("API", "braces", "api-docs", "Administration"))
        LINKS.append(Link("Users", "users", "user:list", "Administration", admin_only=True))
        LINKS.append(Link("Namespaces", "boxes", "namespace:list", "Administration", role=Role.ADMIN))
        LINKS.append(Link("Audit log", "scroll-text", "audit:list", "Administration", role=Role.ADMIN))
