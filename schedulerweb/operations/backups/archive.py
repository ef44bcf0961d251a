"""The file: JSON lines in gzip, whose checksum shows any damage.

The first line is the Header. Then each table has a line with its name and columns, and lines with lists of its rows.
"""

import gzip
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any, Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from schedulerweb.core.errors import Invalid

Rows = Sequence[Sequence[Any]]
VERSION = 1
_LONGEST_HEADER = 1 << 20
_END = {"end": True}


class Header(BaseModel):
    format: Literal["schedulerweb backup"]
    version: int
    made_at: AwareDatetime
    # They say what its tables look like.
    migrations: list[tuple[str, str]]
    key: str | None = Field(repr=False)
    key_fingerprint: str
    time_zone: str
    # Only the names of those that were set. Their values belong to the host.
    settings: list[str]


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    batches: Iterable[Rows]


def write_archive(file: IO[bytes], header: Header, tables: Iterable[Table]) -> None:
    with gzip.GzipFile(filename="", fileobj=file, mode="wb", compresslevel=3) as packed:

        def write(line: Any) -> None:
            packed.write(json.dumps(line, separators=(",", ":")).encode() + b"\n")

        write(header.model_dump(mode="json"))
        for table in tables:
            write({"table": table.name, "columns": table.columns})
            for rows in table.batches:
                write(rows)
        write(_END)


class Archive:
    """Reads in one pass, so the file may be a pipe."""

    def __init__(self, file: IO[bytes]) -> None:
        self._packed = gzip.GzipFile(fileobj=file, mode="rb")
        try:
            first = json.loads(self._packed.readline(_LONGEST_HEADER))
            if first["version"] > VERSION:
                raise Invalid("The backup was made by a newer schedulerweb. Upgrade this program.")
            self.header = Header.model_validate(first)
        except gzip.BadGzipFile, EOFError, zlib.error, ValidationError, ValueError, KeyError, TypeError:
            raise Invalid("This is not a file that `schedulerweb backup` made, or it was unpacked since.") from None
        self._line: Any = None

    def tables(self) -> Iterator[Table]:
        self._advance()
        while self._line != _END:
            yield Table(self._line["table"], self._line["columns"], self._batches())
        self._advance()  # Only at the end of the file is the checksum compared.

    def _batches(self) -> Iterator[Rows]:
        while isinstance(self._advance(), list):
            yield self._line

    def _advance(self) -> Any:
        try:
            text = self._packed.readline()
            self._line = json.loads(text) if self._line != _END else _END
        except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
            raise damaged(error) from error
        return self._line


def damaged(error: Exception) -> Invalid:
    return Invalid(f"The backup is damaged or incomplete ({error}), so nothing was changed.")
