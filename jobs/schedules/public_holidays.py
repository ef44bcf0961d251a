"""The holidays of countries, regions and exchanges. A source is written US, DE-BY, NYSE or DE-BY:CATHOLIC."""

import re
import threading
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache
from importlib.metadata import version
from typing import Any

lazy import holidays
lazy from holidays.registry import COUNTRIES, FINANCIAL

from jobs.calendar.errors import CalendarError, suggest

_SOURCE = re.compile(r"([^-:]+)(?:-([^:]+))?(?::(.+))?")
_WELL_KNOWN_YEARS = (2024, 2025)
_catching_warnings = threading.Lock()


def normal_source(text: str) -> str:
    """Only the form is checked, so that a stored schedule still opens after the package has dropped its region."""
    text = re.sub(r"\s*([-:,])\s*", r"\1", " ".join(text.upper().split()))
    if len(text) > 100 or not _SOURCE.fullmatch(text):
        raise ValueError(f"'{text[:100]}' is not a country, region or exchange. Write one such as US, DE-BY or NYSE.")
    return text


@cache
def release() -> str:
    return version("holidays")


@dataclass(frozen=True)
class Place:
    """A country or an exchange."""

    name: str
    codes: tuple[str, ...]
    is_exchange: bool

    def calendar(self, **options: Any) -> Any:
        make: Any = holidays.financial_holidays if self.is_exchange else holidays.country_holidays
        return make(self.codes[0], language="en_US", **options)

    def regions(self) -> dict[str, str]:
        """From each code to its name."""
        calendar = self.calendar()
        names = {code: name for name, code in reversed(calendar.subdivisions_aliases.items()) if not name.isupper()}
        return {code: names.get(code, code) for code in calendar.subdivisions}

    def categories(self) -> list[str]:
        """Those beyond its public holidays."""
        calendar = self.calendar()
        return [each for each in calendar.supported_categories if each != calendar.default_category]


@cache
def places() -> list[Place]:
    return [
        Place(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name), tuple(codes), registry is FINANCIAL)
        for registry in (COUNTRIES, FINANCIAL)
        for name, *codes in registry.values()
    ]


def _chosen(word: str, choices: Iterable[tuple[str, Any]], what: str, otherwise: str) -> Any:
    known = {name.upper(): choice for name, choice in choices}
    if word.upper() not in known:
        raise CalendarError(f"there is no {what} {word}", suggest(word, known, otherwise))
    return known[word.upper()]


def known_holidays(place: str = "") -> list[dict[str, str]]:
    """The code and name of each country and exchange, or of one's regions and categories."""
    if place:
        found = find_place(place)
        names = {found.codes[0]: found.name}
        names |= {f"{found.codes[0]}-{code}": name for code, name in found.regions().items()}
        names |= {f"{found.codes[0]}:{each.upper()}": f"With {each} days" for each in found.categories()}
    else:
        names = {each.codes[0]: each.name for each in places()}
    return [{"code": code, "name": name} for code, name in names.items()]


def find_place(word: str) -> Place:
    names = ((name, place) for place in places() for name in (place.name, *place.codes))
    return _chosen(word, names, "country or exchange", "`schedulerweb schedule holidays` lists them.")  # type: ignore[no-any-return]


@lru_cache(maxsize=1024)
def _read(source: str) -> tuple[Place, dict[str, Any]]:
    match = _SOURCE.fullmatch(source)
    assert match
    place, options = find_place(match[1]), dict[str, Any]()
    if match[2]:
        regions = place.regions()
        names = [*((name, code) for code, name in regions.items()), *((code, code) for code in regions)]
        fix = f"It has {', '.join(regions) or 'none'}."
        options["subdiv"] = _chosen(match[2], names, f"region of {place.name} called", fix)
    if match[3]:
        names, fix = [(each, each) for each in place.categories()], f"It has {', '.join(place.categories()) or 'none'}."
        extra = [_chosen(word, names, f"further category in {place.name} called", fix) for word in match[3].split(",")]
        options["categories"] = (place.calendar().default_category, *extra)
    return place, options


def check_source(source: str) -> None:
    _read(source)


def source_in_words(source: str) -> str:
    place, options = _read(source)
    details = [place.regions()[options["subdiv"]]] if "subdiv" in options else []
    details += [f"with {each.replace('_', ' ')} days" for each in options.get("categories", ())[1:]]
    return f"{place.name} ({', '.join(details)})" if details else place.name


@lru_cache(maxsize=4096)
def _year(source: str, year: int) -> tuple[dict[date, str], bool]:
    """The holidays, and whether they are complete: the package warns where its tables of lunar feasts end."""
    place, options = _read(source)
    with _catching_warnings, warnings.catch_warnings(record=True, action="always") as caught:
        calendar = place.calendar(years=year, expand=False, **options)
    is_partial = any("available only" in str(each.message) for each in caught or ())
    return dict(calendar), year <= calendar.end_year and not is_partial


def holidays_in(source: str, year: int) -> dict[date, str]:
    return _year(source, year)[0]


def last_complete_year(source: str, years: range) -> int | None:
    """None if it is complete throughout these years."""
    usual = min(len(holidays_in(source, year)) for year in _WELL_KNOWN_YEARS)

    def is_complete(year: int) -> bool:
        # Some tables end without a warning, and leave only the fixed days. Weekends take as many only in odd years.
        most = max(len(holidays_in(source, each)) for each in range(year, year + 3))
        return _year(source, year)[1] and most >= min(usual / 2, usual - 6)

    return next((year - 1 for year in years if not is_complete(year)), None)
