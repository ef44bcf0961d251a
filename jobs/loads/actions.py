"""DATA_LOAD and SMART_TABLE. What needs SQLAlchemy is imported when one runs."""

from typing import Annotated, Literal

from pydantic import Field

from jobs.actions.base import Action, Outcome
from jobs.engine.execution import Execution
from schedulerweb.core.definitions.types import QualifiedName, RefersTo
lazy from jobs.loads.running import run_load, run_recipe


class DataLoadAction(Action):
    label = "Data load"
    common_fields = ("data_load_name",)

    type: Literal["DATA_LOAD"] = "DATA_LOAD"
    data_load_name: Annotated[QualifiedName, RefersTo(("data_load",))] = Field(
        min_length=1, title="Data load", description="It says which files go into which table."
    )

    @property
    def summary(self) -> str:
        return self.data_load_name

    def execute(self, execution: Execution) -> Outcome:
        run_load(execution, self.data_load_name)
        return Outcome()


class SmartTableAction(Action):
    label = "Recipe"
    common_fields = ("recipe_name",)

    type: Literal["SMART_TABLE"] = "SMART_TABLE"
    recipe_name: Annotated[QualifiedName, RefersTo(("recipe",))] = Field(
        min_length=1, title="Recipe", description="It says which query fills which table."
    )

    @property
    def summary(self) -> str:
        return self.recipe_name

    def execute(self, execution: Execution) -> Outcome:
        run_recipe(execution, self.recipe_name)
        return Outcome()
