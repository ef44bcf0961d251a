"""From text to a tree, within limits."""

from functools import lru_cache

from . import syntax
from .errors import ExpressionError
lazy from .grammar import read  # Loading lark takes a while.

MAX_LENGTH = 32_000
MAX_DEPTH = 100
# `CASE x WHEN` repeats x for each branch, so nested ones could make a short text a huge tree.
MAX_NODES = MAX_LENGTH


@lru_cache(maxsize=1024)
def parse(text: str) -> syntax.Node:
    if not text.strip():
        raise ExpressionError("The expression is empty", 0)
    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"An expression can have at most {MAX_LENGTH:,} characters", MAX_LENGTH)
    tree = read(text)
    level, size = [tree], 0
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.children()]
        if not level:
            return tree
        if (size := size + len(level)) > MAX_NODES:
            raise ExpressionError(f"An expression can have at most {MAX_NODES:,} parts", 0)
    raise ExpressionError(f"An expression can nest at most {MAX_DEPTH} deep", level[0].position)


def parse_condition(text: str) -> syntax.Node:
    """As `parse`, but refuses what can never be true or false, such as `size + 1`."""
    tree = parse(text)
    pending = [tree]
    while pending:
        match node := pending.pop():
            case syntax.And() | syntax.Or() | syntax.Not():
                pending.extend(node.children())
            case syntax.Literal(bool() | None):
                pass
            case syntax.Literal() | syntax.Operation() | syntax.Clock() | syntax.Call("CONCAT"):
                raise ExpressionError("This is a value, not a condition", node.position, "Compare it with something.")
    return tree
