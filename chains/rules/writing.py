"""Writes a rule's trees as text again."""

import re

from chains.rules.actions import Action, End, Stop
from chains.rules.conditions import And, Code, Condition, Constant, Is, Or, Sql, leaves
from chains.rules.parsing import written
from chains.rules.ruleset import Rule
from chains.rules.tokens import COMMENT

_COMMENT = re.compile(rf'"[^"]*"|({COMMENT})', re.DOTALL)


def is_rewritable(rule: Rule) -> bool:
    """Whether its condition's tree says all that its text does."""
    return not comments_in(rule.condition_text) and not has_sql(rule.condition)


def comments_in(text: str) -> list[str]:
    return list(filter(None, _COMMENT.findall(text)))


def has_sql(condition: Condition) -> bool:
    return any(isinstance(leaf, Sql) for leaf in leaves(condition))


def condition_text(condition: Condition) -> str:
    match condition:
        case Constant(value):
            return str(value).upper()
        case Is(step, test, negated):
            return f"{written(step)} {'NOT ' * negated}{test}"
        case Code(step, comparison, values):
            codes = ", ".join(map(str, values))
            return f"{written(step)} ERROR_CODE {comparison} {f'({codes})' if 'IN' in comparison else codes}"
        case And(parts) | Or(parts):
            texts = (
                f"({condition_text(part)})" if isinstance(part, And | Or) else condition_text(part) for part in parts
            )
            return (" AND " if isinstance(condition, And) else " OR ").join(texts)
    raise ValueError("A SQL test has no text of its own.")


def action_text(action: Action) -> str:
    if isinstance(action, End):
        return f"END {written(action.step)}.ERROR_CODE" if action.step else f"END {action.code or ''}".strip()
    steps = ", ".join(map(written, action.steps))
    if isinstance(action, Stop):
        return f"STOP {steps}"
    minutes, seconds = divmod(round(action.delay.total_seconds()), 60)
    return f"AFTER {minutes // 60:02}:{minutes % 60:02}:{seconds:02} " * bool(action.delay) + f"START {steps}"
