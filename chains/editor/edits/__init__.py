"""Every edit that the page, the API and the command line can make."""

from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from chains.editor.edits.rules import ChangeArrow, ChangeEnd, ChangeJoin, Connect, EndOnFailures, SetRule
from chains.editor.edits.steps import AddStep, ChangeStep, Delete, Duplicate, Insert
from chains.editor.edits.whole import ChangeSettings, Move, Tidy
from schedulerweb.core.definitions.spec import problem_of
from schedulerweb.core.errors import Invalid

Edit = Annotated[
    AddStep
    | ChangeStep
    | Connect
    | Insert
    | ChangeArrow
    | ChangeJoin
    | ChangeEnd
    | SetRule
    | EndOnFailures
    | Delete
    | Duplicate
    | Move
    | Tidy
    | ChangeSettings,
    Field(discriminator="do"),
]
_EDITS: TypeAdapter[Edit] = TypeAdapter(Edit)


def read_edit(data: Any) -> Edit:
    try:
        return _EDITS.validate_python(data)
    except ValidationError as error:
        raise Invalid(*(problem_of(each | {"loc": each["loc"][1:]}) for each in error.errors())) from error
