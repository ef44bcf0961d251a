"""What a user asks of an import, and the reading of its files."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Literal

from django.conf import settings
from pydantic import Field

from jobs.scheduled import TimeZone
from jobs.spec import QueueName
from schedulerweb.core.definitions.spec import Spec
from schedulerweb.core.definitions.types import Name, QualifiedName
from schedulerweb.core.errors import Invalid
from schedulerweb.core.models import DEFAULT_NAMESPACE
from schedulerweb.transfer.crontab import looks_like_crontab, read_crontab
from schedulerweb.transfer.files import for_each_file
from schedulerweb.transfer.reading import Reading, Source
lazy from schedulerweb.transfer import oracle

MAX_DEFINITIONS = 50_000
Format = Literal["oracle", "crontab", "system-crontab"]
FORMATS = {"oracle": "Oracle script", "crontab": "A user's crontab", "system-crontab": "System crontab, with users"}


class FileOptions(Spec):
    format: Format
    namespace: Name = DEFAULT_NAMESPACE
    connection: QualifiedName = ""


class Options(Spec):
    enable: bool = False
    keep_dropped: bool = False
    time_zone: TimeZone = Field(default_factory=lambda: settings.TIME_ZONE)
    queue: QueueName | None = None
    os_user: Annotated[str, Field(max_length=64, pattern=r"^(\w[\w.$-]*)?$")] = ""
    substitutions: dict[str, str] = {}


@dataclass
class Order:
    texts: Mapping[str, str]
    options: Options = field(default_factory=Options)
    files: dict[str, FileOptions] = field(default_factory=dict)

    @classmethod
    def of(cls, texts: Mapping[str, str], options: Options, **per_file: Sequence[str]) -> Order:
        """`format`, `namespace` and `connection` are each a list of VALUE for all files, and FILE=VALUE for one."""
        chosen = {option: for_each_file(option, given, texts) for option, given in per_file.items()}
        order = cls(texts, options)
        for name, text in texts.items():
            given = {option: values[name] for option, values in chosen.items() if values[name]}
            order.files[name] = FileOptions.read({"format": _format_of(name, text)} | given)
        return order

    def read(self, now: datetime, zones: Mapping[str, str]) -> Reading:
        """`zones` is by file."""
        substitutions = {name.lstrip("&").upper(): value for name, value in self.options.substitutions.items()}
        scripts, whole = [], Reading()
        readings = []
        for name, file in self.files.items():
            source = Source(name, self.texts[name], file.namespace, zones[name], file.connection, substitutions)
            if file.format == "oracle":
                scripts.append(source)
            elif len(re.findall(r"(?m)^[ \t]*[^#\s]", source.text)) > MAX_DEFINITIONS:
                raise Invalid(f"{name} has more than {MAX_DEFINITIONS:,} lines that are not comments. Split it.")
            else:
                readings.append(read_crontab(source, has_users=file.format == "system-crontab"))
        if scripts:
            whole = oracle.read(scripts, now, keep_dropped=self.options.keep_dropped)
        for reading in readings:
            whole.found += reading.found
            whole.problems += reading.problems
        if len(whole.found) > MAX_DEFINITIONS:
            raise Invalid(f"These files hold more than {MAX_DEFINITIONS:,} definitions. Import them in parts.")
        return whole


def _format_of(name: str, text: str) -> Format:
    if re.search(r"(^|/)(etc/crontab$|cron\.d/)", name):
        return "system-crontab"
    return "crontab" if looks_like_crontab(text) and not name.lower().endswith(".sql") else "oracle"
