"""The values of PL/SQL's expressions, and its variables."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from jobs.expressions import ExpressionError, evaluate
from jobs.expressions.values import as_truth, as_whole
from schedulerweb.transfer.oracle.language.builtins import builtin, collection_of
from schedulerweb.transfer.oracle.language.scopes import CollectionType, Doubt, Routine, Scope, Variable
from schedulerweb.transfer.oracle.language.syntax import Arguments, Constant, Expression, Formula, Reference
from schedulerweb.transfer.oracle.limits import CHARACTERS_A_STEP, STEPS_A_FAULT
from schedulerweb.transfer.oracle.session import Session
from schedulerweb.transfer.oracle.signatures import Given
from schedulerweb.transfer.oracle.values import GAP, Clock, Collection, Record, Unknown, unfilled

Path = list[str | Arguments]
_NO_CLOCK = Clock.NONE


class Evaluator:
    def __init__(self, session: Session) -> None:
        self.session, self.work = session, session.allowance.work
        self.doubt: Doubt | None = None
        self.binds = Scope()
        # How much of the value that is being worked out comes from the clock.
        self._clock = Clock.NONE

    def call_routine(self, routine: Routine, arguments: Arguments, scope: Scope) -> Variable:
        raise NotImplementedError

    def given(self, expression: Expression, scope: Scope, name: str = "") -> Given:
        """It holds an Unknown in place of raising one."""
        value: Any
        if type(expression) is Constant:
            value, clock = expression.value, _NO_CLOCK
        else:
            outer, self._clock = self._clock, _NO_CLOCK
            try:
                value = self.value(expression, scope)
            except Unknown as unknown:
                value = unknown.with_traceback(None)
            clock, self._clock = self._clock, outer
        self.work(1 + len(value) // CHARACTERS_A_STEP if type(value) is str else 1)
        return Given(name, value, clock)

    def all_given(self, arguments: Arguments, scope: Scope) -> list[Given]:
        return [self.given(expression, scope, name) for name, expression in arguments]

    def value(self, expression: Expression, scope: Scope) -> Any:
        if isinstance(expression, Constant):
            value: Any = expression.value
        elif isinstance(expression, Formula):
            value = self._formula(expression, scope)
        else:
            value = self._reference(expression, scope)
        if isinstance(value, Unknown):
            raise value.with_traceback(None)
        return value

    def holds(self, condition: Expression, scope: Scope) -> bool:
        try:
            return as_truth(self.value(condition, scope)) is True
        except ExpressionError as error:
            raise Unknown(error.message) from None

    def whole(self, expression: Expression, scope: Scope) -> int:
        value = self.value(expression, scope)
        try:
            return as_whole(value)
        except ExpressionError, ArithmeticError:
            raise unfilled(value) if GAP in str(value) else Unknown("This is not a whole number") from None

    def _formula(self, formula: Formula, scope: Scope) -> Any:
        def operand(name: str) -> Any:
            if name not in formula.operands:
                raise Unknown(f"{name.upper()} is not understood here")
            value = self.value(formula.operands[name], scope)
            if type(value) is str:
                self.work(len(value) // CHARACTERS_A_STEP)
                if GAP in value and not formula.only_joins:
                    raise unfilled(value)
            return value

        self.work(2 + 2 * len(formula.operands))
        outer, self._clock = self._clock, Clock.NONE
        try:
            value = evaluate(formula.tree, operand, self.session.now.astimezone(self.session.zone), self._charge)
        except ExpressionError as error:
            self.work(STEPS_A_FAULT)
            raise Unknown(f"{error.message}. {error.fix}".strip(" .")) from None
        finally:
            self._clock = max(outer, min(self._clock, Clock.DAY) if formula.truncates else self._clock)
        if type(value) is str:
            self.work(len(value) // CHARACTERS_A_STEP)
        return value

    def _charge(self, characters: int) -> None:
        self.work(characters // CHARACTERS_A_STEP)

    def locate(self, reference: Reference, scope: Scope) -> tuple[object, Path]:
        """What the path's first names mean, or None, and the rest of it."""
        first, *rest = reference.path
        assert isinstance(first, str)
        if first[0] == ":" and first not in self.binds.names:
            self.binds.names[first] = Variable(Unknown(f"The script gives {first} no value"))
        found = (self.binds if first[0] == ":" else scope).find(first)
        # It may begin with a schema.
        if found is None and rest and isinstance(rest[0], str) and isinstance(scope.find(rest[0]), Scope | Routine):
            found = scope.find(str(rest.pop(0)))
        if isinstance(found, Scope):
            found = found.names.get(str(rest.pop(0))) if rest and isinstance(rest[0], str) else None
        return found, rest

    def _reference(self, reference: Reference, scope: Scope) -> Any:
        found, rest = self.locate(reference, scope)
        if isinstance(found, Routine):
            found = self.call_routine(found, reference.arguments, scope)
        elif isinstance(found, Variable):
            value = self._read(found, reference.name)
            return self._member(value, rest, scope) if rest else value
        else:
            given = self.all_given(reference.arguments, scope)
            is_type = isinstance(found, CollectionType)
            value, clock = (
                (collection_of(given), Clock.NONE) if is_type else builtin(reference.name, given, self.session)
            )
            found = Variable(value, max([clock, *(each.clock for each in given)]))
        return self._read(found, reference.name)

    def _read(self, variable: Variable, name: str) -> Any:
        if variable.doubt and variable.doubt is not self.doubt:
            cause = variable.doubt.cause
            raise Unknown(f"{name} depends on line {variable.doubt.line}: {cause.reason[:300]}", cause.gaps)
        self._clock = max(self._clock, variable.clock)
        return variable.value

    def _index(self, part: Arguments, scope: Scope) -> Any:
        if len(part) != 1 or not isinstance(index := self.value(part[0][1], scope), Decimal | str):
            raise Unknown("An index is one number or text")
        return index

    def _member(self, value: Any, rest: Path, scope: Scope) -> Any:
        parts = iter(rest)
        for part in parts:
            if isinstance(value, Unknown):
                break
            if value is None or isinstance(value, Collection):
                value = self._of_collection(value or Collection(), part, parts, scope)
            elif isinstance(value, Record) and isinstance(part, str) and part in value:
                value = value[part]
            else:
                raise Unknown(f"Only the database knows {part if isinstance(part, str) else 'this element'}")
        return value

    def _of_collection(self, items: Collection, part: str | Arguments, parts: Any, scope: Scope) -> Any:
        if not isinstance(part, str):
            return items.get(self._index(part, scope), Unknown("The collection has no such element"))
        if part == "COUNT":
            return Decimal(len(items))
        if part == "EXISTS":
            return self._index(next(parts, []), scope) in items
        if part not in ("FIRST", "LAST", "NEXT", "PRIOR"):
            return Unknown(f"{part} has no value")
        indexes: Sequence[Any] = list(items)
        self.work(len(indexes) // 50)
        try:
            if part in ("NEXT", "PRIOR"):
                index = self._index(next(parts, []), scope)
                indexes = [each for each in indexes if (each > index if part == "NEXT" else each < index)]
            return (min if part in ("FIRST", "NEXT") else max)(indexes, default=None)
        except TypeError:
            raise Unknown("The indexes are both numbers and texts") from None

    def copied(self, value: Any) -> Any:
        """PL/SQL assigns by value."""
        if not isinstance(value, dict):
            return value
        self.work(1 + len(value))
        return type(value)({key: self.copied(item) for key, item in value.items()})

    def assign(self, target: Reference, value: Any, clock: Clock, scope: Scope) -> None:
        variable, rest = self.locate(target, scope)
        if not isinstance(variable, Variable):
            return
        value = self.copied(value)
        if not rest:
            variable.value, variable.clock, variable.doubt = value, clock, self.doubt
            return
        variable.clock, variable.doubt = max(variable.clock, clock), variable.doubt or self.doubt
        root: dict[Any, Any] = {"": variable.value}
        holder = root
        key: Any = ""
        try:
            for part in rest:
                if isinstance(holder.get(key), Unknown):
                    return
                wanted = Record if isinstance(part, str) else Collection
                if type(holder.get(key)) is not wanted:
                    holder[key] = wanted()
                holder, key = holder[key], part if isinstance(part, str) else self._index(part, scope)
        except Unknown as unknown:
            variable.value = unknown
        else:
            holder[key], variable.value = value, root[""]

    def change_collection(self, variable: Variable, method: Path, scope: Scope) -> None:
        """EXTEND and DELETE. After any other method the value is unknown."""
        name, arguments = method[0], method[1] if len(method) == 2 and isinstance(method[1], list) else []
        items = Collection() if variable.value is None else variable.value
        try:
            if not isinstance(items, Collection) or name not in ("EXTEND", "DELETE") or len(arguments) > 1:
                raise Unknown("Only the database knows what this method leaves")
            if name == "EXTEND":
                self.work(count := max(self.whole(arguments[0][1], scope), 0) if arguments else 1)
                last = next(reversed(items), Decimal(0))
                items.update(dict.fromkeys(last + step + 1 for step in range(count) if isinstance(last, Decimal)))
            elif arguments:
                items.pop(self._index(arguments, scope), None)
            else:
                items.clear()
        except Unknown as unknown:
            items = unknown
        variable.value, variable.doubt = items, variable.doubt or self.doubt
