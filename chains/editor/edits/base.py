"""What all edits share. `apply` changes the bench, and says what it did."""

from typing import Annotated, Literal

from pydantic import Field

from chains.editor.bench import Bench
from chains.layouts import FARTHEST
from schedulerweb.core.definitions.spec import Spec

Outcome = Literal["SUCCEEDED", "FAILED", "STOPPED", "COMPLETED"]
Coordinate = Annotated[float, Field(ge=-FARTHEST, le=FARTHEST)]
Spot = tuple[Coordinate, Coordinate]


def label_of(node: str) -> str:
    kind, _, name = node.partition(":")
    return {"step": name, "end": f"END {name}".removesuffix(" 0"), "start": "START"}.get(kind, "a junction")


class BaseEdit(Spec):
    keep_places: bool = Field(default=False, description="Boxes stay where they are, and are no longer laid out.")

    @property
    def holds_still(self) -> bool:
        return self.keep_places or getattr(self, "at", None) is not None

    def apply(self, bench: Bench) -> str:
        raise NotImplementedError
