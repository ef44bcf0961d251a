"""The grammar, and how its rules become nodes."""

import difflib
import re
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from . import syntax
from .dates import interval_literal
from .errors import ExpressionError
from .functions import FUNCTIONS
from .reading import TIME_FORMATS, read_by
from .syntax import Node
from .values import NUMBER, as_moment, as_number

PART = r'(?:[^\W\d][\w$#]*|"[^"\n]+")'
GRAMMAR = rf"""
?start: any
?any: all ("OR"i all)*
?all: negation ("AND"i negation)*
?negation: predicate | NOT negation -> negate
?predicate: sum
    | sum COMPARE sum -> comparison
    | sum "IS"i [NOT] "NULL"i -> is_null
    | sum [NOT] "IN"i "(" any ("," any)* ")" -> among
    | sum [NOT] "BETWEEN"i sum "AND"i sum -> between
    | sum [NOT] "LIKE"i sum ["ESCAPE"i sum] -> like
?sum: product | sum (SIGN | JOIN) product -> operation
?product: factor | product TIMES factor -> operation
?factor: zoned | SIGN factor -> signed
?zoned: atom | zoned _AT_ZONE atom -> at_zone
?atom: "(" any ")"
    | NUMBER -> number
    | TEXT -> text
    | NAME -> name
    | NAME TEXT -> moment
    | NAME "(" any ("," any)* ")" -> call
    | NAME "(" any AS_TYPE ")" -> cast
    | EXTRACT "(" NAME "FROM"i any ")" -> extract
    | INTERVAL TEXT unit ["TO"i unit] -> interval
    | CASE [any] ("WHEN"i any "THEN"i any)+ ["ELSE"i any] "END"i -> case
unit: NAME ("(" NUMBER ("," NUMBER)? ")")?

NOT: "NOT"i
CASE: "CASE"i
EXTRACT: "EXTRACT"i
INTERVAL: "INTERVAL"i
_AT_ZONE.2: /AT\s+TIME\s+ZONE\b/i
AS_TYPE.2: /AS\s+\w+(?:\s*\([\w\s,]*\))?(?:\s+WITH(?:\s+LOCAL)?\s+TIME\s+ZONE)?/i
COMPARE: /<>|[<>!^]=|[<>=]/
SIGN: /[-+]/
JOIN: "||"
TIMES: /[*\/]/
NUMBER: /{NUMBER}/
TEXT: /'(?:[^']|'')*'/
NAME: /:?{PART}(?:\.(?:{PART}|[0-9]+))*/i
COMMENT.2: /--[^\n]*|\/\*(?:.|\n)*?\*\//
SUBQUERY.2: /\(\s*(?:SELECT|WITH)(?![\w.$#])/i
%ignore /\s+/
%ignore COMMENT
%ignore SUBQUERY
"""

CONSTANTS = {"NULL": None, "TRUE": True, "FALSE": False}
CLOCKS = {
    "SYSDATE": False,
    "CURRENT_DATE": False,
    "SYSTIMESTAMP": True,
    "CURRENT_TIMESTAMP": True,
    "LOCALTIMESTAMP": True,
}
RESERVED = {"AND", "OR", "IN", "IS", "LIKE", "BETWEEN", "SELECT", "FROM", "WHERE", "THEN", "ELSE"}
FIXES = {
    "'": "Close the text with another '. A quote inside text is written twice.",
    '"': 'Close the name with another ". Text takes single quotes.',
    "=": "Equality is a single =.",
    "&": "Write AND.",
    "|": "Write OR, or || to join text.",
    "!": "Write NOT.",
    "%": "Use MOD(a, b), or put a pattern in single quotes.",
    ";": "Leave the semicolon out.",
    ")": "Check that the parentheses are paired and not empty.",
    **dict.fromkeys("\u2018\u2019\u201c\u201d", "Use straight single quotes around text."),
}


def _at(token: Token) -> int:
    return token.start_pos or 0


def _unquoted(token: Token) -> str:
    return token[1:-1].replace("''", "'")


def _unless(negated: Token | None, node: Node) -> Node:
    return syntax.Not(node, position=node.position) if negated else node


def _timestamp(text: str) -> datetime:
    return read_by(text, [f"YYYY-MM-DD {time}" for time in TIME_FORMATS[2:]], datetime.min) or as_moment(text)


@v_args(inline=True)
class _Nodes(Transformer[Token, Node]):
    def any(self, *operands: Node) -> Node:
        return syntax.Or(operands, position=operands[0].position)

    def all(self, *operands: Node) -> Node:
        return syntax.And(operands, position=operands[0].position)

    def negate(self, word: Token, operand: Node) -> Node:
        return syntax.Not(operand, position=_at(word))

    def comparison(self, left: Node, sign: Token, right: Node) -> Node:
        return syntax.Comparison("<>" if sign in ("!=", "^=") else str(sign), left, right, position=left.position)

    def is_null(self, operand: Node, negated: Token | None) -> Node:
        return _unless(negated, syntax.IsNull(operand, position=operand.position))

    def among(self, operand: Node, negated: Token | None, *choices: Node) -> Node:
        return _unless(negated, syntax.In(operand, choices, position=operand.position))

    def between(self, operand: Node, negated: Token | None, low: Node, high: Node) -> Node:
        return _unless(negated, syntax.Between(operand, low, high, position=operand.position))

    def like(self, operand: Node, negated: Token | None, pattern: Node, escape: Node | None) -> Node:
        return _unless(negated, syntax.Like(operand, pattern, escape, position=operand.position))

    def operation(self, left: Node, sign: Token, right: Node) -> Node:
        if sign != "||":
            return syntax.Operation(str(sign), left, right, position=left.position)
        # A row of them is one level, as scripts join texts of hundreds of lines.
        earlier = left.arguments if isinstance(left, syntax.Call) and left.function == "CONCAT" else (left,)
        return syntax.Call("CONCAT", (*earlier, right), position=left.position)

    def at_zone(self, moment: Node, zone: Node) -> Node:
        return syntax.Call("AT_TIME_ZONE", (moment, zone), position=moment.position)

    def cast(self, word: Token, operand: Node, to: Token) -> Node:
        if word.upper() != "CAST":
            raise ExpressionError("AS was not expected here", _at(to))
        name = " ".join(re.sub(r"\(.*\)", " ", to.upper(), flags=re.DOTALL).split()[1:])
        return self.call(word, operand, syntax.Literal(name, position=_at(to)))

    def signed(self, sign: Token, operand: Node) -> Node:
        if isinstance(operand, syntax.Literal) and isinstance(operand.value, Decimal):
            return syntax.Literal(operand.value.copy_negate() if sign == "-" else operand.value, position=_at(sign))
        return syntax.Operation("*", syntax.Literal(Decimal(f"{sign}1")), operand, position=_at(sign))

    def number(self, token: Token) -> Node:
        try:
            return syntax.Literal(as_number(str(token)), position=_at(token))
        except ArithmeticError:
            raise ExpressionError("This number is too large", _at(token), "The limit is 1e125.") from None

    def text(self, token: Token) -> Node:
        return syntax.Literal(_unquoted(token) or None, position=_at(token))

    def name(self, token: Token) -> Node:
        word = token.upper()
        if word in CONSTANTS:
            return syntax.Literal(CONSTANTS[word], position=_at(token))
        if word in CLOCKS:
            return syntax.Clock(CLOCKS[word], position=_at(token))
        parts = tuple(part.strip('"').lower() for part in re.findall(f"{PART}|[0-9]+", token))
        return syntax.Name(parts, token.startswith(":"), position=_at(token))

    def moment(self, word: Token, text: Token) -> Node:
        if word.upper() not in ("DATE", "TIMESTAMP"):
            raise ExpressionError(f"An operator is missing after {word}", _at(text), "Put one here, such as =.")
        try:
            return syntax.Literal(_timestamp(_unquoted(text)), position=_at(word))
        except ValueError, KeyError, OSError:
            fix = "Write DATE '2027-01-31' or TIMESTAMP '2027-01-31 18:00:00 Europe/Paris'."
            raise ExpressionError(f"{text} is not a {word.lower()}", _at(text), fix) from None

    def unit(self, word: Token, *precision: Token) -> str:
        return word.upper()

    def interval(self, word: Token, text: Token, first: str, last: str | None) -> Node:
        try:
            return syntax.Literal(interval_literal(_unquoted(text), first, last or first), position=_at(word))
        except ExpressionError as error:
            raise ExpressionError(error.message, _at(word), error.fix) from None
        except ArithmeticError:
            raise ExpressionError("This interval is too long", _at(word)) from None

    def call(self, word: Token, *arguments: Node) -> Node:
        name = word.upper()
        if name not in FUNCTIONS:
            close = difflib.get_close_matches(name, FUNCTIONS, 1, 0.75)
            fix = f"Did you mean {close[0]}?" if close else f"Use one of {', '.join(sorted(FUNCTIONS))}."
            raise ExpressionError(f"There is no function {name}", _at(word), fix)
        least, most = FUNCTIONS[name].least, FUNCTIONS[name].most
        if not least <= len(arguments) <= most:
            count = f"{least} to {most} arguments" if least < most else f"{least} argument{'s' * (least > 1)}"
            raise ExpressionError(f"{name} takes {count}, not {len(arguments)}", _at(word))
        return syntax.Call(name, arguments, position=_at(word))

    def extract(self, word: Token, unit: Token, operand: Node) -> Node:
        return self.call(word, syntax.Literal(unit.upper(), position=_at(unit)), operand)

    def case(self, word: Token, subject: Node | None, *rest: Any) -> Node:
        conditions, results, otherwise = rest[:-1:2], rest[1::2], rest[-1]
        if subject:
            conditions = tuple(syntax.Comparison("=", subject, each, position=each.position) for each in conditions)
        return syntax.Case(conditions, results, otherwise or syntax.Literal(None), position=_at(word))


def _refuse_subquery(token: Token) -> Token:
    fix = "Run the query in a job or step of its own, and test how that ended."
    raise ExpressionError("A subquery cannot be used here, as the scheduler evaluates this itself", _at(token), fix)


def _refuse_reserved(token: Token) -> Token:
    if token.upper() in RESERVED:
        raise ExpressionError(f"Something is missing before {token.upper()}", _at(token))
    return token


@cache
def _parser() -> Lark:
    refusals = {"SUBQUERY": _refuse_subquery, "NAME": _refuse_reserved}
    return Lark(GRAMMAR, parser="lalr", transformer=_Nodes(), lexer_callbacks=refusals)


def read(text: str) -> Node:
    try:
        tree: Any = _parser().parse(text)
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            fix = "Close the parenthesis." if text.count("(") > text.count(")") else "Complete its last part."
            raise ExpressionError("The expression ends too soon", len(text.rstrip()), fix) from None
        position = error.pos_in_stream or 0
        found = error.token[:40] if isinstance(error, UnexpectedToken) else text[position]
        raise ExpressionError(f"{found} was not expected here", position, FIXES.get(found, "")) from None
    assert isinstance(tree, Node)
    return tree
