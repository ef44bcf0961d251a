"""Gets a data load's source ready for the reading process."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Protocol

from django.conf import settings

from jobs.engine.execution import Execution
from jobs.loads.reading.messages import Column, Request
from jobs.loads.specs import DataLoadSpec, is_url
from schedulerweb.core.models import Definition
lazy from jobs.loads.downloads import download


class Source(Protocol):
    def __call__(self, *, dialect: str, columns: list[Column] | None, most_rows: int | None = None) -> Request: ...


@contextmanager
def fetched(spec: DataLoadSpec, credential: Definition | None, execution: Execution | None) -> Iterator[Source]:
    """A URL is downloaded first, so that no transaction waits on it. Without an execution it is for a preview."""
    request = partial(Request, options=spec.options(), closed_folder=str(settings.HOME))
    if not is_url(spec.source):
        yield partial(request, source=spec.source, arrived=_arrived(execution) if spec.arrived_file else "")
        return
    with tempfile.NamedTemporaryFile(prefix="schedulerweb-load-") as file:
        name, told_format = download(spec.source, credential, execution, file)
        options = spec.model_copy(update={"format": spec.format or told_format}).options()
        yield partial(request, source=file.name, shown_as=name, options=options)


def _arrived(execution: Execution | None) -> str:
    """Not from the event's payload: whoever posts an event writes that, and could name any file."""
    return str(execution.parameters.get("variables", {}).get("EVENT_FILE", "")) if execution else ""
