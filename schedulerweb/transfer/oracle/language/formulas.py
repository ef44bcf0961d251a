"""Parses PL/SQL's expressions.

Literals, variables and calls of the script's own are cut out as operands. What is left goes to `jobs.expressions`,
which has seen it before in most cases: thousands of jobs share `TO_TIMESTAMP_TZ ( :p0 , :p1 )`.
"""

from decimal import Decimal

from jobs.expressions import ExpressionError, parse
from jobs.expressions.functions import FUNCTIONS
from jobs.expressions.values import as_number
from schedulerweb.transfer.oracle.language.syntax import Arguments, Constant, Expression, Formula, Reference
from schedulerweb.transfer.oracle.language.tokens import NUMBER, PLAIN_ARGUMENT, TEXT, UNFILLED, Tokens, is_name
from schedulerweb.transfer.oracle.limits import MAX_NESTING, TOO_DEEP, Refusal
from schedulerweb.transfer.oracle.values import DATE_IN_FIGURES, GAP, Unknown, unfilled

TRUE, NULL = Constant(True), Constant(None)
_WORDS = {"TRUE": TRUE, "FALSE": Constant(False), "NULL": NULL}
_OPERATORS = {"+", "-", "*", "/", "||", "=", "<>", "!=", "^=", "<", "<=", ">", ">="}
_OPERATORS |= {"AND", "OR", "IS", "IN", "BETWEEN", "LIKE", "ESCAPE"}
_OF_CASE = ("WHEN", "THEN", "ELSE")
_UNITS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "TO")
_RESERVED = {"THEN", "ELSE", "END", "LOOP", "BEGIN", "FROM", "INTO", "AND", "OR", "SELECT", "EXCEPTION"}
_ONLY_JOINS = {"||", "(", ")"}


def formula(template: list[str], operands: list[Expression]) -> Expression:
    if template == [":p0"]:
        return operands[0]
    # Only the author's locale says what TO_DATE('01.02.2026') means, so it is treated like the bare text.
    if template[1:] == ["(", ":p0", ")"] and template[0].startswith(("TO_DATE", "TO_TIMESTAMP")):
        only = operands[0]
        if isinstance(only, Constant) and DATE_IN_FIGURES.match(str(only.value)):
            return only
    try:
        tree = parse(" ".join(template))
    except ExpressionError as error:
        return Constant(Unknown(error.message))
    words = {part for part in template if part[0] != ":"}
    named = {f"p{index}": operand for index, operand in enumerate(operands)}
    return Formula(tree, named, words <= _ONLY_JOINS, "TRUNC" in words or "TO_CHAR" in words)


def _number(text: str) -> Decimal | Unknown:
    try:
        return as_number(text)
    except ArithmeticError, ExpressionError:
        return Unknown("This number is too large")


def _constant(tokens: Tokens) -> Constant | None:
    key = tokens.key
    if key == TEXT:
        return Constant(tokens.advance() or None)
    if key == NUMBER:
        return Constant(_number(tokens.advance()))
    if key in _WORDS:
        tokens.advance()
        return _WORDS[key]
    return None


def expression(tokens: Tokens) -> Expression:
    if tokens.ahead() in (",", ")", ";") and (constant := _constant(tokens)):
        return constant
    with tokens.nested():
        return _Builder(tokens).build()


def arguments(tokens: Tokens) -> Arguments:
    tokens.expect("(")
    found: Arguments = []
    while found or tokens.key != ")":
        name = ""
        if tokens.ahead() == "=>" and is_name(tokens.key):
            name = tokens.key
            tokens.go_to(tokens.index + 2)
        found.append((name, expression(tokens)))
        if tokens.key != ",":
            break
        tokens.advance()
    tokens.expect(")", "A comma or ')'")
    return found


def plain_call(text: str) -> Reference:
    name = text[: text.index("(")]
    found: Arguments = [
        (called.upper(), _literal(value)) for called, value in PLAIN_ARGUMENT.findall(text, len(name) + 1)
    ]
    return Reference([*name.rstrip().upper().split("."), found])


def _literal(text: str) -> Constant:
    if text[0] == "'":
        return Constant(text[1:-1].replace("''", "'") or None)
    return _WORDS.get(text.upper()) or Constant(Decimal(text))


def reference(tokens: Tokens) -> Reference:
    path: list[str | Arguments] = [f":{tokens.advance().upper()}" if tokens.take(":") else tokens.name()]
    while True:
        if tokens.key == "(":
            path.append(arguments(tokens))
        elif tokens.key == "." and is_name(name := tokens.ahead()):
            tokens.go_to(tokens.index + 2)
            path.append(name)
        elif tokens.key == "@":
            tokens.advance()
            path.append(f"@{tokens.name()}")
        else:
            return Reference(path)


class _Builder:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.template: list[str] = []
        self.operands: list[Expression] = []
        # The parentheses and CASEs that are open.
        self.open: list[str] = []

    def build(self) -> Expression:
        self._operand()
        while self._operator():
            self._operand()
        if self.open:
            raise self.tokens.missing("END" if self.open[-1] == "CASE" else "A comma or ')'")
        return formula(self.template, self.operands)

    def _copy(self, count: int = 1) -> None:
        for _ in range(count):
            key, text = self.tokens.key, self.tokens.advance()
            if key in ("(", "CASE"):
                self.open.append(key)
                if len(self.open) > MAX_NESTING:
                    raise Refusal(TOO_DEEP)
            elif key in (")", "END") and self.open:
                self.open.pop()
            self.template.append("'" + text.replace("'", "''") + "'" if key == TEXT else text.upper() or "?")

    def _add(self, operand: Expression) -> None:
        self.template.append(f":p{len(self.operands)}")
        self.operands.append(operand)

    def _operand(self) -> None:
        tokens = self.tokens
        while self._prefix():
            pass
        key = tokens.key
        if key == "NULL" and self.template[-1:] in (["IS"], ["NOT"]):
            self._copy()
        elif constant := _constant(tokens):
            self._add(constant)
        elif key in ("DATE", "TIMESTAMP", "INTERVAL") and tokens.ahead() == TEXT:
            self._typed_literal()
        elif key == "(":
            tokens.advance()
            tokens.skip_to((")",))
            tokens.expect(")", "')'")
            self._add(Constant(Unknown("Only the database knows what this query gives")))
        elif key == UNFILLED:
            self._add(Constant(unfilled(tokens.advance())))
        elif (is_name(key) and key not in _RESERVED) or key == ":":
            found = reference(tokens)
            if tokens.take("%"):
                self._add(Constant(Unknown(f"Only the database knows {found.name}%{tokens.name()}")))
            else:
                self._add(found)
        else:
            raise tokens.missing("A value")

    def _prefix(self) -> bool:
        key, following = self.tokens.key, self.tokens.ahead()
        if key == "EXTRACT" and self.tokens.ahead(3) == "FROM":
            self._copy(4)
        elif key in FUNCTIONS and following == "(":
            self._copy(2)
        elif key == "CASE":
            self._copy(2 if following == "WHEN" else 1)
        elif key in ("+", "-", "NOT") or (key == "(" and following not in ("SELECT", "WITH")):
            self._copy()
        else:
            return False
        return True

    def _typed_literal(self) -> None:
        tokens, start, text = self.tokens, len(self.template), self.tokens.values[self.tokens.index + 1]
        self._copy(2)
        while self.template[start] == "INTERVAL" and tokens.key in _UNITS:
            self._copy()
            if tokens.take("("):
                tokens.skip_to((")",))
                tokens.expect(")", "')'")
        if GAP in text:
            del self.template[start:]
            self._add(Constant(unfilled(text)))

    def _operator(self) -> bool:
        """Whether an operand must follow."""
        tokens = self.tokens
        while self.open:
            inside = self.open[-1]
            if (inside, tokens.key) in (("(", ")"), ("CASE", "END")):
                self._copy()
            elif inside == "(" and tokens.key == "AS":
                depth = len(self.open)
                while tokens.key not in (";", "") and (tokens.key != ")" or len(self.open) > depth):
                    self._copy()
            elif tokens.key in (_OF_CASE if inside == "CASE" else (",",)):
                self._copy()
                return True
            else:
                break
        if tokens.key == "AT" and tokens.ahead() == "TIME":
            self._copy(3)
        elif tokens.key == "NOT" and tokens.ahead() in _OPERATORS:
            self._copy(2)
        elif tokens.key in _OPERATORS:
            self._copy()
        else:
            return False
        return True
