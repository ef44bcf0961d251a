"""A chain's versions: what one changes in another, and going back to one."""

from difflib import unified_diff

from chains.kind import VERSIONED, versioned
from chains.models import ChainVersion
from chains.spec import ChainSpec
from schedulerweb.core.access import Actor
from schedulerweb.core.definitions import operations
from schedulerweb.core.definitions.yaml_text import write_yaml
from schedulerweb.core.errors import NotFound
from schedulerweb.core.models import Definition


def _lines(spec: ChainSpec) -> list[str]:
    return write_yaml(fields).splitlines() if (fields := versioned(spec)) else []


def difference(before: ChainSpec, after: ChainSpec) -> list[str]:
    lines = list(unified_diff(_lines(before), _lines(after), lineterm=""))[3:]
    return ["…" if line.startswith("@@") else line for line in lines]


def version_or_404(definition: Definition, number: int) -> ChainVersion:
    if number >= 2**31 or not (version := definition.versions.filter(number=number).first()):
        raise NotFound(f"{definition} has no version {number}.")
    return version


def restore(actor: Actor, definition: Definition, number: int, revision: int | None = None) -> Definition:
    earlier = version_or_404(definition, number).spec.data()
    spec = definition.spec.changed(**{name: earlier[name] for name in VERSIONED})
    return operations.update(actor, definition, spec, revision)
