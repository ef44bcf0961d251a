"""The scheduler's objects, with Oracle's own attributes, and how names find them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import tzinfo
from decimal import Decimal
from typing import Any, NamedTuple

from schedulerweb.core.models import SYSTEM_NAMESPACE
from schedulerweb.transfer.oracle.limits import MAX_OBJECTS, Refusal
from schedulerweb.transfer.oracle.replay.names import Name
from schedulerweb.transfer.oracle.session import ADMINISTRATORS, Session
from schedulerweb.transfer.oracle.values import Clock

SYSTEM_KINDS = ("job_class", "window", "window_group")


class Place(NamedTuple):
    """Where a call stands, and what held there."""

    session: Session
    line: int
    namespace: str
    zone: tzinfo
    default_zone: tzinfo
    date_formats: list[str]

    @classmethod
    def of(cls, session: Session, line: int) -> Place:
        return cls(session, line, session.namespace, session.zone, session.default_zone, session.date_formats)

    def namespace_of(self, name: Name) -> str:
        if name.schema in ADMINISTRATORS:
            return self.session.source.namespace
        return name.schema or self.namespace


@dataclass(slots=True)
class Part:
    """A step, a rule, an argument, a member or a notification."""

    place: Place
    values: dict[str, Any]


@dataclass(eq=False, slots=True)
class Thing:
    kind: str
    namespace: str
    exact_name: str
    # Whether the script gave its schema.
    has_schema: bool
    place: Place
    attributes: dict[str, Any] = field(default_factory=dict)
    # For the attributes that a later call set.
    places: dict[str, Place] = field(default_factory=dict)
    clocks: dict[str, Clock] = field(default_factory=dict)
    # By their sort, such as "steps", and then by what identifies one.
    parts: defaultdict[str, dict[Any, Part]] = field(default_factory=lambda: defaultdict(dict))
    # A DBMS_JOB's.
    number: Decimal | None = None
    is_partial: bool = False
    changed_by: set[Session] = field(default_factory=set)
    # It takes the calls that are meant for it, but is not imported.
    is_refused: bool = False

    @property
    def name(self) -> str:
        return self.exact_name.upper()

    @property
    def session(self) -> Session:
        return self.place.session

    def __str__(self) -> str:
        return f"{self.kind.replace('_', ' ')} {self.name}"


class Objects:
    def __init__(self) -> None:
        self._all: dict[Thing, None] = {}
        self._by_name: defaultdict[str, list[Thing]] = defaultdict(list)

    def all(self) -> list[Thing]:
        return list(self._all)

    def named(self, bare: str) -> list[Thing]:
        return self._by_name.get(bare, [])

    def add(self, thing: Thing) -> None:
        if len(self._all) >= MAX_OBJECTS:
            raise Refusal(f"One import takes at most {MAX_OBJECTS:,} objects.")
        self._all[thing] = None
        self._by_name[thing.name].append(thing)

    def remove(self, thing: Thing) -> None:
        del self._all[thing]
        self._by_name[thing.name].remove(thing)

    def _candidates(self, name: Name, kinds: Collection[str], place: Place) -> list[Thing]:
        """The latest first."""
        named = self.named(name.bare)
        place.session.allowance.work(len(named) // 10)
        return [each for each in named[::-1] if each.exact_name == name.exact and (not kinds or each.kind in kinds)]

    def in_file(self, name: Name, kinds: Collection[str], place: Place) -> Thing | None:
        if len(named := self.named(name.bare)) == 1 and not name.schema:
            only = named[0]
            is_it = only.session is place.session and only.exact_name == name.exact
            return only if is_it and (not kinds or only.kind in kinds) else None
        own = [each for each in self._candidates(name, kinds, place) if each.session is place.session]
        return _exactly(own, place.namespace_of(name)) or _loosely(own, name)

    def so_far(self, name: Name, kinds: Collection[str], place: Place) -> Thing | None:
        """Another file's only by its full name, as this file may yet create its own."""
        return self.in_file(name, kinds, place) or _exactly(
            self._candidates(name, kinds, place), place.namespace_of(name)
        )

    def in_the_end(self, name: Name, kinds: Collection[str], place: Place, user: str = "") -> Thing | None:
        """`user` is the namespace of the object that names it."""
        found = self._candidates(name, kinds, place)
        found.sort(key=lambda each: each.session is not place.session)
        beside_user = None if name.schema else _exactly(found, user)
        return (
            _exactly(found, place.namespace_of(name))
            or beside_user
            or self.in_file(name, kinds, place)
            or _loosely(found, name)
        )


def _exactly(things: list[Thing], namespace: str) -> Thing | None:
    return next((each for each in things if each.namespace in (namespace, SYSTEM_NAMESPACE)), None)


def _loosely(things: list[Thing], name: Name) -> Thing | None:
    """OVEN is SHOP.OVEN, and the other way round, while no second schema has one."""
    fitting = [each for each in things if not (name.schema and each.has_schema)]
    return fitting[0] if len({each.namespace for each in fitting}) == 1 else None
