"""CHAIN, and the base of every type of job whose work is done by steps."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ModelWrapValidatorHandler, PrivateAttr, model_validator

from chains.models import ChainVersion
from chains.spec import ChainSpec
from chains.values import checked_parameters
from jobs.actions.base import Action, ActionFailed, Argument, Outcome
from jobs.engine.execution import Execution
from jobs.programs.arguments import MAX_ARGUMENTS, ValueText
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.definitions.types import QualifiedName, RefersTo
from schedulerweb.core.errors import Invalid
lazy from chains.engine.starting import prepare
lazy from chains.steps import code_parameters

# The key under which a snapshot holds the chain's id and the names of its parameters.
_FIXED = "fixed"


class StepsAction(Action):
    """Runs on the chain engine. A subclass gives `generate`, besides what every Action has, but no `execute`."""

    has_steps = True

    def generate(self, namespace: str, name: str) -> ChainSpec:
        """The chain for a run of the job `namespace.name`. Its steps may have an inline `action`."""
        raise NotImplementedError

    def chain_to_run(self, namespace: str, name: str) -> tuple[ChainSpec, ChainVersion | None]:
        return self.generate(namespace, name), None

    def parameter_values(self) -> Mapping[str, str]:
        return {}

    def bound_arguments(self, execution: Execution) -> list[Argument]:
        return []

    def execute(self, execution: Execution) -> Outcome:
        return prepare(self, execution)


class ChainAction(StepsAction):
    label = "Chain"
    common_fields = ("chain", "values")

    type: Literal["CHAIN"] = "CHAIN"
    chain: Annotated[QualifiedName, RefersTo(("chain",))] = Field(min_length=1, description="The chain to run.")
    values: dict[str, ValueText] = Field(
        default={},
        max_length=MAX_ARGUMENTS,
        title="Parameter values",
        description="For the chain's parameters, by name. The others keep their defaults.",
    )
    # Not a field, as in ProgramAction. By its id, a run that waits still finds a chain that was renamed.
    _fixed: dict[str, Any] = PrivateAttr(default={})

    @model_validator(mode="wrap")
    @classmethod
    def _with_fixed_chain(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        given = dict(data) if isinstance(data, dict) else data
        fixed = given.pop(_FIXED, {}) if isinstance(given, dict) else {}
        action = handler(given)
        action._fixed = fixed or action._fixed
        return action

    def brief(self) -> dict[str, Any]:
        return super().brief() | ({_FIXED: self._fixed} if self._fixed else {})

    def resolved(self, catalog: Catalog, namespace: str) -> Self:
        action, key = self.model_copy(), catalog.resolve(["chain"], self.chain, namespace)
        chain = key and catalog.stored(key)
        action._fixed = {"id": chain.pk, "parameters": list(chain.stored_spec["parameters"])} if chain else {}
        return action

    def check(self, catalog: Catalog, namespace: str) -> None:
        if self._fixed:
            raise Invalid.at(_FIXED, "There is no such key. The keys are type, chain, values.")
        checked_parameters(catalog.find(["chain"], self.chain, namespace).parameters, self.values, "values")

    def argument_names(self) -> list[str]:
        return list(self._fixed.get("parameters", []))

    def code_arguments(self, catalog: Catalog, namespace: str) -> set[str]:
        chain = catalog.find(["chain"], self.chain, namespace)
        return code_parameters(chain, catalog) if chain else set()

    def checked_overrides(self, given: Mapping[str, str]) -> dict[str, str]:
        return checked_parameters(self.argument_names(), given, "arguments")

    def parameter_values(self) -> Mapping[str, str]:
        return self.values

    def chain_to_run(self, namespace: str, name: str) -> tuple[ChainSpec, ChainVersion | None]:
        versions = ChainVersion.objects.filter(chain=self._fixed.get("id", 0), chain__archived_at=None)
        if not (version := versions.select_related("chain").order_by("-number").first()):
            raise ActionFailed(f"The chain {self.chain} was dropped.")
        if not version.chain.stored_spec["enabled"]:
            raise ActionFailed(f"The chain {version.chain} is disabled. Enable it, then run this again.")
        return version.spec, version

    @property
    def summary(self) -> str:
        return self.chain
