from functools import cached_property
from typing import Any, Literal

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models import Q
from django.urls import reverse

from schedulerweb.core import clock
from schedulerweb.core.encryption import unseal
lazy from schedulerweb.core.definitions.kinds import KINDS, Kind

DEFAULT_NAMESPACE = "DEFAULT"
# Holds what belongs to the whole installation, as in Oracle.
SYSTEM_NAMESPACE = "SYS"


class Installation(models.Model):
    """One row. Whoever changes definitions locks it, so that changes happen one after another."""

    key_fingerprint = models.CharField(max_length=64, default="")

    @classmethod
    def lock(cls) -> Installation:
        return cls.objects.select_for_update().get_or_create(pk=1)[0]


class User(AbstractUser):
    """A superuser administers the installation and every namespace."""

    # Who they are at the provider of single sign-on: its issuer and their subject there.
    identity = models.TextField(null=True, blank=True, unique=True)
    # A group at the provider made them an administrator, and so can unmake them.
    admin_by_group = models.BooleanField(default=False)
    reset_mailed_at = models.DateTimeField(null=True, blank=True)

    def get_absolute_url(self) -> str:
        return reverse("user:detail", args=[self.pk])


class Namespace(models.Model):
    name = models.CharField(max_length=128, primary_key=True)

    def __str__(self) -> str:
        return self.name


class Role(models.IntegerChoices):
    VIEWER = 1
    OPERATOR = 2
    EDITOR = 3
    ADMIN = 4

    @property
    def word(self) -> str:
        return self.name.lower()


RoleWord = Literal["viewer", "operator", "editor", "admin"]


class Membership(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    namespace = models.ForeignKey(Namespace, models.CASCADE)
    role = models.PositiveSmallIntegerField(choices=Role)
    # It follows their groups at the provider of single sign-on.
    by_group = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "namespace"], name="one_role_per_namespace")]


class ApiToken(models.Model):
    """Acts as its user, but never above `role`."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=128)
    digest = models.CharField(max_length=64, unique=True)
    role = models.PositiveSmallIntegerField(choices=Role)
    created_at = models.DateTimeField(default=clock.now)
    expires_at = models.DateTimeField(null=True)

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= clock.now()


class DefinitionQuerySet(models.QuerySet["Definition"]):
    def current(self) -> DefinitionQuerySet:
        return self.filter(archived_at__isnull=True)


class Definition(models.Model):
    """Anything that a user defines. `stored_spec` is its kind's spec, without its name and its secrets."""

    kind = models.CharField(max_length=32)
    namespace = models.ForeignKey(Namespace, models.PROTECT)
    name = models.CharField(max_length=128)
    stored_spec = models.JSONField()
    sealed_secrets = models.TextField(default="")
    revision = models.PositiveIntegerField(default=1)
    created_at = models.DateTimeField(default=clock.now)
    archived_at = models.DateTimeField(null=True)

    objects = DefinitionQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["kind", "name", "namespace"], condition=Q(archived_at__isnull=True), name="one_current_name"
            )
        ]

    def __str__(self) -> str:
        return f"{self.namespace_id}.{self.name}"

    def get_absolute_url(self) -> str:
        return reverse(f"{self.kind}:detail", args=[self.pk])

    @property
    def of_kind(self) -> Kind[Any]:
        return KINDS[self.kind]

    def data(self) -> dict[str, Any]:
        """As `spec.data()`, without the time that reading the spec takes. PostgreSQL reorders the inner keys."""
        stored = self.stored_spec | {"namespace": self.namespace_id, "name": self.name}
        return {name: stored[name] for name in self.of_kind.spec.model_fields if name in stored}

    @cached_property
    def spec(self) -> Any:
        return self.of_kind.spec.from_stored(self.data())

    @property
    def secrets(self) -> dict[str, str]:
        return unseal(self.sealed_secrets)


class Reference(models.Model):
    """`source` names `target`. It serves rename, the force rules and "used by"."""

    source = models.ForeignKey(Definition, models.CASCADE, related_name="uses")
    target = models.ForeignKey(Definition, models.CASCADE, related_name="used_by")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "target"], name="one_reference")]


class AuditEntry(models.Model):
    at = models.DateTimeField(default=clock.now)
    actor = models.CharField(max_length=300)
    action = models.CharField(max_length=32)
    subject = models.CharField(max_length=300)
    definition = models.ForeignKey(Definition, models.PROTECT, null=True, related_name="audit")
    # For a subject that is no definition. Without either, only the installation's admins see the entry.
    namespace = models.CharField(max_length=128, default="", db_default="")
    note = models.TextField(default="")
    # From a field's name to its values before and after.
    differences = models.JSONField(default=dict)
