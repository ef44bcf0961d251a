"""Who is acting, and what they may do."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Model, QuerySet

from schedulerweb.core.errors import Forbidden
from schedulerweb.core.models import SYSTEM_NAMESPACE, ApiToken, AuditEntry, Definition, Role, User


@dataclass(frozen=True)
class Actor:
    name: str
    # The role held in every namespace, and further roles in single ones.
    everywhere: int = 0
    roles: Mapping[str, int] = field(default_factory=dict)
    user_id: int | None = None
    token: ApiToken | None = None

    @classmethod
    def for_user(cls, user: User, token: ApiToken | None = None) -> Actor:
        name = f"{user.username} (token {token.name})" if token else user.username
        ceiling = token.role if token else Role.ADMIN
        if user.is_superuser:
            return cls(name, everywhere=ceiling, user_id=user.pk, token=token)
        roles = {namespace: min(role, ceiling) for namespace, role in user.memberships.values_list("namespace", "role")}
        return cls(name, roles=roles and {SYSTEM_NAMESPACE: Role.VIEWER} | roles, user_id=user.pk, token=token)

    @property
    def is_admin(self) -> bool:
        return self.everywhere == Role.ADMIN

    @property
    def has_a_role(self) -> bool:
        return self.may_somewhere(Role.VIEWER)

    def role_in(self, namespace: str) -> int:
        return max(self.everywhere, self.roles.get(namespace, 0))

    def may(self, role: Role, namespace: str) -> bool:
        return self.role_in(namespace) >= role

    def may_somewhere(self, role: Role) -> bool:
        return max([self.everywhere, *self.roles.values()]) >= role

    def require(self, role: Role, namespace: str) -> None:
        if not self.may(role, namespace):
            raise Forbidden(f"This needs the {role.label.lower()} role in namespace {namespace}.")

    def require_admin(self) -> None:
        if not self.is_admin:
            raise Forbidden("Only an administrator of the installation may do this.")

    def visible[M: Model](self, rows: QuerySet[M], namespace_field: str = "namespace") -> QuerySet[M]:
        return rows if self.everywhere else rows.filter(**{f"{namespace_field}__in": list(self.roles)})

    def audit(
        self,
        action: str,
        subject: Definition | str,
        note: str = "",
        *,
        namespace: str = "",
        differences: Mapping[str, list[Any]] | None = None,
    ) -> None:
        """`namespace` shows a subject that is no definition to that namespace's admins."""
        AuditEntry.objects.create(
            actor=self.name[:300],
            action=action,
            subject=str(subject)[:300],
            definition=subject if isinstance(subject, Definition) else None,
            namespace=namespace,
            note=note,
            differences=differences or {},
        )


# The engine itself, when it archives a finished job.
SCHEDULER = Actor("the scheduler", everywhere=Role.ADMIN)
