"""What users say about a data load and a recipe."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from jobs.loads.reading.messages import Options, plain_name
from schedulerweb.core.definitions.spec import DefinitionSpec, field_error
from schedulerweb.core.definitions.types import Code, Line, QualifiedName, RefersTo

_PART = r'"[^"]{1,128}"|[\w$#]{1,128}'
TABLE_NAME = re.compile(rf"(?:({_PART})\.)?({_PART})")


def _table_name(name: str) -> str:
    if not TABLE_NAME.fullmatch(name):
        raise ValueError('Write it as TABLE or SCHEMA.TABLE, with "quotes" around a name that has other characters.')
    return name


def _split_names(names: Any) -> Any:
    items = names if isinstance(names, list) else [names]
    return [name.strip() for item in items for name in str(item).split(",") if name.strip()]


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


_UPPER = BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)
Mode = Annotated[Literal["APPEND", "REPLACE", "MERGE"], _UPPER]
_ABOUT_MODES = "APPEND adds rows. REPLACE first deletes all. MERGE updates rows with the same key, and adds the rest."


class FillingSpec(DefinitionSpec):
    """Something that fills a table."""

    connection: Annotated[QualifiedName, RefersTo(("connection",))] = Field(
        default="", description="The default is the namespace's default connection."
    )
    table: Annotated[Line, AfterValidator(_table_name)] = Field(
        description="TABLE or SCHEMA.TABLE. It is created if it does not exist."
    )
    mode: Mode = Field(default="APPEND", description=_ABOUT_MODES)
    key: Annotated[list[Line], BeforeValidator(_split_names)] = Field(
        default=[], max_length=16, description="For MERGE: the columns that tell one row from another."
    )

    @model_validator(mode="after")
    def _key_goes_with_merge(self) -> Self:
        if bool(self.key) != (self.mode == "MERGE"):
            raise field_error("key", "Only MERGE uses a key." if self.key else "MERGE needs a key.")
        if len(set(map(plain_name, self.key))) < len(self.key):
            raise field_error("key", "A column is named twice.")
        return self


class RecipeSpec(FillingSpec):
    query: Code = Field(description="One SELECT. Its columns go into the table's columns of the same name.")
    mode: Mode = Field(default="REPLACE", description=_ABOUT_MODES)

    @field_validator("query")
    @classmethod
    def _not_blank(cls, query: str) -> str:
        if not query.strip():
            raise ValueError("This is required.")
        return query.removeprefix("\ufeff")


class DataLoadSpec(FillingSpec):
    source: Line = Field(
        description="A file on the worker, a glob, or an http(s) URL.", examples=["/data/in/orders-*.csv"]
    )
    credential: Annotated[QualifiedName, RefersTo(("credential",))] = Field(default="", description="For a URL.")
    arrived_file: bool = Field(
        default=True,
        title="Load only the file that arrived",
        description="When a file watcher starts the run, and the source is a glob.",
    )
    allow_empty: bool = Field(
        default=False,
        title="Allow an empty source",
        description="Otherwise an empty file fails, and so does REPLACE with no rows.",
    )
    format: Annotated[Literal["CSV", "EXCEL", "JSONL"], _UPPER] | None = Field(
        default=None, description="The default goes by the file's ending, or is CSV."
    )
    encoding: Line = Field(default="", description="Such as cp1252 or utf-16. The default is UTF-8.")
    delimiter: str = Field(default="", description="One character, or TAB. The default finds , ; | or a tab.")
    sheet: Line = Field(default="", description="Needed if several sheets of a workbook hold data.")
    header_row: Annotated[int, Field(ge=0, le=10_000)] | None = Field(
        default=None, description="Counted from 1; 0 means no header. The default finds it."
    )
    footer_rows: Annotated[int, Field(ge=0, le=1000)] | None = Field(
        default=None, description="How many last rows, such as totals, to leave out."
    )
    decimal_mark: Annotated[Literal["POINT", "COMMA"], _UPPER] | None = Field(
        default=None, description="Needed if a column's values, such as 1.234, do not tell."
    )
    date_order: Annotated[Literal["DMY", "MDY"], _UPPER] | None = Field(
        default=None, description="Needed if a column's values, such as 01/02/2027, do not tell."
    )
    time_zone: Line = Field(
        default="", description="Such as Europe/Berlin: of times without an offset, in the file or the table."
    )
    null_values: list[Line] = Field(default=[], max_length=50, description="Such as N/A. An empty cell is always NULL.")
    trim_spaces: bool = Field(default=True, description="Removes spaces around text.")
    round_numbers: bool = Field(default=False, description="Otherwise a value with too many decimals fails the load.")
    columns: dict[Line, Line] = Field(
        default={}, max_length=1000, description="From a heading to the table's column, or to nothing to leave it out."
    )
    skip_other_columns: bool = Field(
        default=False, description="Otherwise a heading that the table lacks fails the load."
    )

    @field_validator("source")
    @classmethod
    def _path_or_url(cls, source: str) -> str:
        if not is_url(source):
            if not source.startswith(("/", "~/")):
                raise ValueError("Give a full path, which begins with /, or a URL that begins with https://.")
            if "**" in source:
                raise ValueError("A glob goes to a fixed depth: write */ for each folder, in place of **.")
        elif not (parts := urlsplit(source)).hostname:
            raise ValueError("The URL names no host.")
        elif parts.username or parts.password:
            raise ValueError("Everyone who sees the data load would see this login. Put it in a credential.")
        return source

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"There is no encoding {encoding}. Common ones are cp1252, latin-1 and utf-16.") from None
        return encoding

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str) -> str:
        if delimiter.upper() in ("TAB", "\t", "\\T"):
            return "TAB"
        if len(delimiter) > 1 or delimiter in ('"', "\n", "\r"):
            raise ValueError("This is one character other than a quote, or TAB.")
        return delimiter

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        try:
            return zone and ZoneInfo(zone).key
        except LookupError, ValueError, OSError:
            raise ValueError(f"There is no time zone {zone}. Write it as Europe/Berlin or UTC.") from None

    @model_validator(mode="after")
    def _credential_goes_with_url(self) -> Self:
        if self.credential and not is_url(self.source):
            raise field_error("credential", "Only a URL uses a credential.")
        return self

    def options(self) -> Options:
        return Options(**{name: getattr(self, name) for name in Options.__dataclass_fields__})
