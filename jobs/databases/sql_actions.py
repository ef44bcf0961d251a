"""STORED_PROCEDURE, PLSQL_BLOCK and SQL_SCRIPT."""

import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, field_validator

from jobs.actions.base import ActionFailed, Outcome
from jobs.actions.commands import Value
from jobs.databases.action import DatabaseAction
from jobs.databases.binds import Values, unknown_binds
from jobs.databases.connecting import translating_errors
from jobs.databases.drivers import Driver
from jobs.databases.scripts import Statement, split_script, tidy_block
from jobs.databases.session import open_session, refuse_if_stopped
from jobs.databases.spec import ConnectionSpec
from jobs.databases.tokens import SqlError
from jobs.engine.execution import Execution
from schedulerweb.core.definitions.types import Code, Line
from schedulerweb.core.errors import Invalid

MAX_FILE_BYTES = 20_000_000
_IDENTIFIER = r'(?:[^\W\d][\w$#]*|"[^"]+"|`[^`]+`|\[[^\]]+\])'
# Perhaps with a schema and a package, and one of Oracle's database links.
_PROCEDURE = re.compile(rf"{_IDENTIFIER}(?:\.{_IDENTIFIER}){{0,3}}(?:@[\w$#.]+)?")


def _not_blank(code: str) -> str:
    if not (code := code.removeprefix("\ufeff")).strip():
        raise ValueError("This is required.")
    return code


SqlCode = Annotated[Code, AfterValidator(_not_blank)]


class SqlAction(DatabaseAction):
    arguments: list[Value] = Field(default=[], max_length=255, description="Bound as :1, :2 and so on.")

    def commits_itself(self, dialect: str) -> bool:
        """On PostgreSQL one statement is all or nothing anyway, and only outside a transaction may it COMMIT."""
        return dialect == "postgresql"

    def work(self, execution: Execution, driver: Driver, values: Values) -> None:
        raise NotImplementedError

    def execute(self, execution: Execution) -> Outcome:
        values: dict[str, Any] = execution.metadata()
        for position, argument in enumerate(execution.arguments, 1):
            values |= dict.fromkeys(filter(None, (str(position), argument.name.lower())), argument.value)
        with open_session(execution, self) as session:
            try:
                # The connection may have been changed since this was saved.
                self.check_for(session.driver.spec)
            except Invalid as error:
                raise ActionFailed(error.problems[0].message) from error
            self.work(execution, session.driver, values)
        return Outcome(error=session.driver.trouble, with_errors=bool(session.driver.trouble))


@contextmanager
def _explaining(driver: Driver, sql: str, values: Values, place: str = "") -> Iterator[None]:
    """A server that meets a mistyped bind name only speaks of a syntax error."""
    try:
        with translating_errors(driver):
            yield
    except ActionFailed as failure:
        unknown = unknown_binds(sql, driver.spec.dialect, values)
        hint = f"\nThis run has no value for {', '.join(unknown[:10])}." if unknown else ""
        raise ActionFailed(f"{failure}{hint}{place}", failure.error_code) from failure


class ProcedureAction(SqlAction):
    label = "Stored procedure"
    common_fields = ("procedure", "arguments", "connection")

    type: Literal["STORED_PROCEDURE"] = "STORED_PROCEDURE"
    procedure: Line = Field(description="Its name alone, such as etl.load_day.")
    arguments: list[Value] = Field(default=[], max_length=255, description="In the order of its parameters.")

    @field_validator("procedure")
    @classmethod
    def _is_a_name(cls, procedure: str) -> str:
        if not _PROCEDURE.fullmatch(name := procedure.removesuffix(";").removesuffix("()")):
            raise ValueError("Give the name alone, such as etl.load_day, and the arguments separately.")
        return name

    @property
    def summary(self) -> str:
        return self.procedure

    def check_for(self, connection: ConnectionSpec) -> None:
        if connection.dialect == "sqlite":
            raise Invalid.at("procedure", "SQLite has no procedures. Use an SQL script.")

    def work(self, execution: Execution, driver: Driver, values: Values) -> None:
        positions = ", ".join(f":{position + 1}" for position in range(len(execution.arguments)))
        driver.call(self.procedure, positions, values)


class BlockAction(SqlAction):
    label = "PL/SQL block"
    common_fields = ("block", "connection")

    type: Literal["PLSQL_BLOCK"] = "PLSQL_BLOCK"
    block: SqlCode = Field(description="In the database's own procedural language. BEGIN and END can be left out.")

    @property
    def summary(self) -> str:
        return self.block

    def check_for(self, connection: ConnectionSpec) -> None:
        if connection.dialect == "sqlite":
            raise Invalid.at("block", "SQLite has no blocks. Use an SQL script.")
        try:
            tidy_block(self.block, connection.dialect)
        except SqlError as error:
            raise Invalid.at("block", str(error)) from error

    def work(self, execution: Execution, driver: Driver, values: Values) -> None:
        with _explaining(driver, self.block, values):
            driver.run_block(tidy_block(self.block, driver.spec.dialect), values)


class SqlScriptAction(SqlAction):
    label = "SQL script"
    common_fields = ("sql", "connection")

    type: Literal["SQL_SCRIPT"] = "SQL_SCRIPT"
    sql: SqlCode = Field(title="SQL", description="Statements, or the full path of a file on the worker.")
    autocommit: bool = Field(
        default=False, description="Commit each statement by itself, as VACUUM needs. A failure then undoes nothing."
    )

    @property
    def summary(self) -> str:
        return self.sql

    @property
    def _path(self) -> Path | None:
        return Path(self.sql.strip()) if re.fullmatch(r"/[^*\s].*", self.sql.strip()) else None

    def commits_itself(self, dialect: str) -> bool:
        return self.autocommit

    def check_for(self, connection: ConnectionSpec) -> None:
        try:
            if not self._path:
                _statements(self.sql, connection.dialect)
        except SqlError as error:
            raise Invalid.at("sql", str(error)) from error

    def work(self, execution: Execution, driver: Driver, values: Values) -> None:
        try:
            statements = _statements(_read(self._path) if self._path else self.sql, driver.spec.dialect)
        except SqlError as error:
            raise ActionFailed(f"{self._path}: {error}") from error
        driver.may_write = any(statement.text[:6].upper() != "SELECT" for statement in statements)
        for statement in statements:
            if statement.is_prompt:
                driver.say(statement.text)
                continue
            beginning = " ".join(statement.text[:200].split())[:80]
            with _explaining(
                driver, statement.text, values, f"\nIn the statement at line {statement.line}: {beginning}"
            ):
                for _ in range(statement.repeats):
                    refuse_if_stopped(execution)
                    driver.run(statement.text, values)


def _statements(script: str, dialect: str) -> list[Statement]:
    if not (statements := split_script(script, dialect)):
        raise SqlError(script, 0, "There is no statement here.")
    return statements


def _read(path: Path) -> str:
    try:
        # Not is_file(), to which a folder that we may not enter looks empty.
        if not stat.S_ISREG((found := path.stat()).st_mode):
            raise ActionFailed(f"{path} is not a plain file.")
        if found.st_size > MAX_FILE_BYTES:
            raise ActionFailed(f"{path} is larger than {MAX_FILE_BYTES // 10**6} MB. Use a data load for data.")
        text = path.read_text("utf-8-sig")
    except FileNotFoundError as error:
        raise ActionFailed(f"There is no file {path} on this worker.") from error
    except OSError as error:
        raise ActionFailed(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise ActionFailed(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    # libpq would silently end the statement there.
    if "\0" in text:
        raise ActionFailed(f"{path} holds a NUL, so it is not UTF-8 text. Save it as UTF-8.")
    return text
