"""Takes an object's attributes one by one, as the types that specs want, and says what does not fit."""

from collections.abc import Callable, Collection
from datetime import timedelta
from typing import Any

from jobs.expressions import ExpressionError
from jobs.expressions.dates import day_interval
from jobs.expressions.values import as_number, as_text, as_truth
from schedulerweb.core.durations import write_duration
from schedulerweb.core.models import SYSTEM_NAMESPACE
from schedulerweb.transfer.oracle.replay.names import Name, read_name
from schedulerweb.transfer.oracle.replay.objects import Objects, Part, Place, Thing
from schedulerweb.transfer.oracle.session import ADMINISTRATORS
from schedulerweb.transfer.oracle.values import GAP, Unknown, unfilled, without_gaps
from schedulerweb.transfer.reading import Severity

MAX_COMMENTS = 4000


class Unusable(Exception):
    """The object cannot be imported at all."""


def truth(value: Any) -> bool:
    return bool(as_truth(value))


def whole(value: Any) -> int:
    return value if isinstance(value, int) and not isinstance(value, bool) else int(as_number(value))


def word(value: Any) -> str:
    return as_text(value).strip().upper()


def duration(value: Any) -> str:
    length = day_interval(value) if isinstance(value, str) else value
    if not isinstance(length, timedelta) or length < timedelta(milliseconds=1):
        raise ValueError(f"{as_text(value)} is not a length of time, such as INTERVAL '90' MINUTE")
    return write_duration(length)


class Fields:
    """Of an object, or of one of its parts."""

    def __init__(self, thing: Thing, objects: Objects, part: Part | None = None, title: str = "") -> None:
        self.thing, self.objects, self._title = thing, objects, title
        self.left = dict(part.values if part else thing.attributes)
        self._place, self._places = (part.place, {}) if part else (thing.place, thing.places)

    def of(self, part: Part, title: str) -> Fields:
        return Fields(self.thing, self.objects, part, f"{title} of the ")

    @property
    def title(self) -> str:
        return f"{self._title}{self.thing}"

    def place(self, attribute: str = "") -> Place:
        return self._places.get(attribute, self._place)

    def say(self, severity: Severity, message: str, attribute: str = "") -> None:
        """An error leaves the object partly understood."""
        place, title = self.place(attribute), self.title
        self.thing.is_partial |= severity == "error"
        place.session.remark(place.line, severity, f"{title[0].upper()}{title[1:]}: {message}")

    def lose(self, attribute: str, reason: str) -> None:
        self.say(
            "error", f"its {attribute} is not imported. {reason.rstrip('.')}{'.' * (reason[-1:] != '?')}", attribute
        )

    def take(self, attribute: str, read: Callable[[Any], Any] = as_text) -> Any:
        if (value := self.left.pop(attribute, None)) is None:
            return None
        if isinstance(value, str) and GAP in value:
            value = self._with_gaps(attribute, value, is_text=read is as_text)
        if isinstance(value, Unknown) and attribute in ("comments", "nls_env") and not value.gaps:
            self.say("warning", f"its {attribute} is left out. {value.reason}.", attribute)
        elif isinstance(value, Unknown):
            self._place.session.reading.missing_substitutions.update(value.gaps)
            self.lose(attribute, "Only the database knows it" if attribute == "password" else value.reason)
        elif isinstance(value, dict):
            self.lose(attribute, "It is a collection or an object, not a single value")
        else:
            try:
                return read(value)
            except (ValueError, ArithmeticError) as error:
                reason = f"{error.message}. {error.fix}".strip() if isinstance(error, ExpressionError) else str(error)
                self.lose(attribute, reason if isinstance(error, ValueError) else "It is out of range")
        return None

    def _with_gaps(self, attribute: str, text: str, *, is_text: bool) -> str | Unknown:
        if attribute == "password":
            self.lose(attribute, "It holds an & without a value. Set it on the credential's page")
            return ""
        if not is_text:
            return unfilled(text)
        self._place.session.reading.missing_substitutions.update((unknown := unfilled(text)).gaps)
        severity: Severity = "warning" if attribute == "comments" else "error"
        self.say(severity, f"its {attribute} is kept as written, but {unknown.reason}.", attribute)
        return without_gaps(text)

    def need(self, attribute: str, read: Callable[[Any], Any] = as_text) -> Any:
        if (value := self.take(attribute, read)) is None:
            raise Unusable(f"it has no usable {attribute}")
        return value

    def copy(self, read: Callable[[Any], Any], *attributes: str) -> dict[str, Any]:
        """Those that have the same name here."""
        taken = ((each, self.take(each, read)) for each in attributes if each in self.left)
        return {attribute: value for attribute, value in taken if value is not None}

    def comments(self) -> dict[str, Any]:
        if len(text := self.take("comments") or "") > MAX_COMMENTS:
            self.say("warning", f"its comments are cut to {MAX_COMMENTS:,} characters.", "comments")
        return {"comments": text[:MAX_COMMENTS]} if text else {}

    def ignore(self, attributes: Collection[str]) -> None:
        for attribute in self.left.keys() & attributes:
            del self.left[attribute]

    def name(self, attribute: str) -> Name | None:
        name: Name | None = self.take(attribute, lambda value: read_name(as_text(value)))
        return name

    def find(self, name: Name, kinds: Collection[str], attribute: str = "") -> Thing | None:
        return self.objects.in_the_end(name, kinds, self.place(attribute), self.thing.namespace)

    def written(self, name: Name, kinds: Collection[str], attribute: str = "") -> str:
        """As this object's spec names it. The import looks for one that no file creates among the stored."""
        place, own = self.place(attribute), self.thing.namespace
        if found := self.find(name, kinds, attribute):
            if found.is_refused:
                self.say("error", f'it names "{name.exact}", which is not imported.', attribute)
            if found.namespace not in (own, SYSTEM_NAMESPACE, place.namespace_of(name)):
                self.say("note", f"{name} is taken to mean {found.namespace}.{found.name}.", attribute)
            return found.name if found.namespace in (own, SYSTEM_NAMESPACE) else f"{found.namespace}.{found.name}"
        twin = next((each for each in self.objects.named(name.bare) if each.kind in kinds), None)
        if twin and twin.exact_name != name.exact:
            message = f'"{name.exact}" conflicts with "{twin.exact_name}", which is another name in Oracle.'
            self.say("error", message, attribute)
        if own == SYSTEM_NAMESPACE and "schedule" in kinds:
            return f"{name.schema or place.namespace}.{name.bare}"
        return name.bare if name.schema in (own, *ADMINISTRATORS) else str(name)

    def reference(self, attribute: str, *kinds: str) -> str | None:
        return self.written(name, kinds, attribute) if (name := self.name(attribute)) else None

    def finish(self) -> None:
        for attribute, value in self.left.items():
            if value is not None and value is not False:
                self.lose(attribute[:60], "There is no such attribute here")
