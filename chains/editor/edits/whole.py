"""Edits that touch no step or rule: the layout and the settings."""

from typing import Any, Literal

from pydantic import Field

from chains.editor.bench import Bench
from chains.editor.edits.base import BaseEdit, Spot, label_of
from chains.graph.placing import position
from chains.layouts import MOST_NODES, Direction
from schedulerweb.core.errors import Invalid

Setting = Literal["comments", "parameters", "evaluation_interval"]


class Move(BaseEdit):
    do: Literal["move"] = "move"
    to: dict[str, Spot] = Field(min_length=1, max_length=MOST_NODES, description="Each node's top left corner.")

    @property
    def holds_still(self) -> bool:
        return True

    def apply(self, bench: Bench) -> str:
        if unknown := self.to.keys() - bench.positions.keys():
            raise Invalid.at("to", f"The graph has no node {min(unknown)}.")
        bench.positions |= {node: position(*spot) for node, spot in self.to.items()}
        return f"Move {label_of(*self.to) if len(self.to) == 1 else f'{len(self.to)} boxes'}"


class Tidy(BaseEdit):
    """Leaves the layout to Graphviz again."""

    do: Literal["tidy"] = "tidy"
    direction: Direction | None = None

    def apply(self, bench: Bench) -> str:
        bench.direction, bench.positions, bench.routes = self.direction or bench.direction, {}, {}
        return "Tidy"


class ChangeSettings(BaseEdit):
    do: Literal["change_settings"] = "change_settings"
    fields: dict[Setting, Any]

    def apply(self, bench: Bench) -> str:
        bench.settings = {str(name): value for name, value in self.fields.items()}
        return "Change the settings"
