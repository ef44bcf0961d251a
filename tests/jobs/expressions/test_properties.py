"""SQLite is the independent reference for logic and LIKE."""

import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.expressions import ExpressionError, evaluate, parse
from jobs.expressions.functions import FUNCTIONS

NOW = datetime(2027, 1, 31, 12, tzinfo=UTC)


def ours(text, /, **names):
    return evaluate(parse(text), names.get, NOW)


def sqlites(text):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("PRAGMA case_sensitive_like = ON")
        return database.execute(f"SELECT {text}").fetchone()[0]


def forms(templates, *parts):
    return st.builds(str.format, st.sampled_from(templates), *parts)


numbers = st.recursive(
    st.sampled_from(["0", "1", "2", "-1", "NULL"]),
    lambda inner: forms(["{} + {}", "{} - {}", "{} * {}", "({} - {})", "COALESCE({}, {})"], inner, inner),
    max_leaves=3,
)
comparisons = ["{} = {}", "{} <> {}", "{} < {}", "{} >= {}", "{} IS NULL", "{} IS NOT NULL"]
comparisons += ["{} IN ({}, {})", "{} NOT IN ({}, {})", "{} BETWEEN {} AND {}", "{} NOT BETWEEN {} AND {}"]
conditions = st.recursive(
    forms(comparisons, numbers, numbers, numbers),
    lambda inner: forms(["{} AND {}", "{} OR {}", "NOT {}", "({} OR {})", "NOT ({} AND {})"], inner, inner),
    max_leaves=6,
)


@given(conditions)
def test_logic_agrees_with_sqlite(text):
    assert ours(text) == sqlites(text)


@settings(max_examples=150)
@given(st.text("ab%.\n", min_size=1, max_size=6), st.lists(st.sampled_from([*"ab%%_.", "!%"]), min_size=1, max_size=5))
def test_like_agrees_with_sqlite(text, pattern):
    condition = f"'{text}' LIKE '{''.join(pattern)}' ESCAPE '!'"
    assert ours(condition) == sqlites(condition)


def test_like_does_not_backtrack():
    assert ours(f"text LIKE '{'%a' * 200}%b%'", text="a" * 65_000) is False


VALUES = ["0", "-1", "2.5", "1e125", "NULL", "TRUE", "'a'", "'7'", "'MM'", "'DAY'", "'2027-01-01'", "SYSDATE"]
VALUES += ["SYSTIMESTAMP", "DATE '0001-01-01'", "INTERVAL '1' DAY", "INTERVAL '1' YEAR"]


def test_any_mix_of_types_gives_a_value_or_our_error():
    templates = [f"{{}} {sign} {{}}" for sign in ["+", "-", "*", "/", "||", "<", "LIKE", "AND"]]
    for name, function in FUNCTIONS.items():
        count = min(max(function.least, 2), function.most)
        templates.append(f"{name}({', '.join(['{0}', '{1}', '{1}'][:count])})")
    evaluated = 0
    for text in {template.format(left, right) for template in templates for left in VALUES for right in VALUES}:
        with suppress(ExpressionError):
            ours(text)
            evaluated += 1
    assert evaluated > 3000
