"""What limits there are, what a run needs of them, and whether one more run fits. Definitions go by their ids."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.errors import Invalid

if TYPE_CHECKING:
    from jobs.spec import JobSpec


class Needs(BaseModel):
    units: dict[int, int] = {}  # of job classes and resources
    program: int | None = None
    # A run with steps takes no slot, and answers for its job's incompatibilities, which its steps therefore do not.
    role: Literal["", "steps", "step", "step of steps"] = ""

    def as_text(self) -> str:
        return self.model_dump_json(exclude_defaults=True) if self.units or self.program or self.role else ""


class Capacity(BaseModel):
    units: int
    # What a run that does not fit waits for.
    reason: str


class Exclusion(BaseModel):
    name: str
    members: set[int]  # jobs or programs
    # Any number of runs of one program may go together.
    by_program: bool


class Limits(BaseModel):
    most_runs: Capacity | None = None
    capacities: dict[int, Capacity] = {}
    exclusions: list[Exclusion] = []

    @property
    def is_paused(self) -> bool:
        return bool(self.most_runs and not self.most_runs.units)


@lru_cache(maxsize=4096)
def read_needs(text: str) -> Needs:
    return Needs.model_validate_json(text or "{}")


@lru_cache(maxsize=2)
def read_limits(text: str) -> Limits:
    return Limits.model_validate_json(text or "{}")


def needs_of(job: JobSpec, catalog: Catalog) -> Needs:
    def id_of(kind: str, name: str, namespace: str) -> int | None:
        found = name and (key := catalog.resolve([kind], name, namespace)) and catalog.stored(key)
        return found.pk if found else None

    program_name = getattr(job.action, "program", "")
    program = catalog.find(["program"], program_name, job.namespace) if program_name else None
    units = Counter({id_of("job_class", job.job_class, job.namespace): 1})
    for holder in filter(None, [job, program]):
        units.update({id_of("resource", name, holder.namespace): count for name, count in holder.resources.items()})
    known = {key: count for key, count in units.items() if key}
    return Needs(units=known, program=id_of("program", program_name, job.namespace))


class Usage:
    """What the running runs hold."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._runs = 0
        self.units = Counter[int]()
        self._holders = defaultdict[str, set[int]](set)

    def _exclusions(self, job_id: int, needs: Needs) -> list[tuple[Exclusion, int]]:
        """Each with the member as which this run counts."""
        named = [each for each in self._limits.exclusions if job_id in each.members or needs.program in each.members]
        if needs.role in ("step", "step of steps"):
            named = [each for each in named if job_id not in each.members]
        return [(each, needs.program if each.by_program and needs.program else job_id) for each in named]

    def add(self, job_id: int, needs: Needs) -> None:
        self._runs += needs.role in ("", "step")
        self.units.update(needs.units)
        for exclusion, member in self._exclusions(job_id, needs):
            self._holders[exclusion.name].add(member)

    def installation_is_full(self) -> str:
        most = self._limits.most_runs
        return most.reason if most and self._runs >= most.units else ""

    def lacks_units(self, needs: Needs) -> str:
        for key, count in needs.units.items():
            if (capacity := self._limits.capacities.get(key)) and self.units[key] + count > capacity.units:
                return capacity.reason
        return ""

    def obstacle(self, job_id: int, needs: Needs) -> str:
        """Empty if the run may start."""
        for exclusion, member in self._exclusions(job_id, needs):
            holders = self._holders[exclusion.name]
            if holders - {member} if exclusion.by_program else holders:
                return f"Waits for another member of the incompatibility {exclusion.name} to end."
        return self.installation_is_full() or self.lacks_units(needs)


def check_units(resources: Mapping[str, int], namespace: str, catalog: Catalog) -> None:
    for name, count in resources.items():
        if count > (units := catalog.find(["resource"], name, namespace).units):
            raise Invalid.at(
                ("resources", name), f"{name} has only {units}, and a run needs {count}, so this would never start."
            )


def check_units_with_program(job: JobSpec, catalog: Catalog) -> None:
    """A run holds the job's units and its program's."""
    name = getattr(job.action, "program", "")
    if job.resources and name and (program := catalog.find(["program"], name, job.namespace)):
        theirs = {
            catalog.resolve(["resource"], each, program.namespace): count for each, count in program.resources.items()
        }
        together = {
            each: count + theirs.get(catalog.resolve(["resource"], each, job.namespace), 0)
            for each, count in job.resources.items()
        }
        check_units(together, job.namespace, catalog)
