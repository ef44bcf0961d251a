"""Boolean formulas on a SAT solver. A literal is a variable's number, negative for its negation."""

from collections.abc import Iterable

lazy from pysat.solvers import Minisat22  # type: ignore[import-untyped, unused-ignore]

TRUE, FALSE = 1, -1


class OutOfBudget(Exception):
    pass


class Model:
    def __init__(self, literals: list[int]) -> None:
        self.literals = literals

    def __contains__(self, literal: int) -> bool:
        # The solver leaves out the last variables if no clause names them.
        return self.literals[abs(literal) - 1] == literal if abs(literal) <= len(self.literals) else literal < 0


class Formula:
    def __init__(self, conflicts: int) -> None:
        self.solver = Minisat22()
        self.conflicts = conflicts
        self.count = TRUE
        self.conjunctions: dict[frozenset[int], int] = {}
        self.require(TRUE)

    def variable(self) -> int:
        self.count += 1
        return self.count

    def require(self, *any_of: int) -> None:
        self.solver.add_clause(any_of)

    def all(self, literals: Iterable[int]) -> int:
        parts = frozenset(literals) - {TRUE}
        if FALSE in parts:
            return FALSE
        if len(parts) < 2:
            return next(iter(parts), TRUE)
        if parts not in self.conjunctions:
            whole = self.conjunctions[parts] = self.variable()
            for part in parts:
                self.require(-whole, part)
            self.require(whole, *(-part for part in parts))
        return self.conjunctions[parts]

    def any(self, literals: Iterable[int]) -> int:
        return -self.all(-literal for literal in literals)

    def at_most_one(self, literals: Iterable[int]) -> None:
        earlier = FALSE
        for literal in literals:
            self.require(-earlier, -literal)
            earlier = self.any((earlier, literal))

    def prefer(self, literals: list[int]) -> None:
        self.solver.set_phases(literals)

    def solve(self, assumed: list[int]) -> Model | None:
        left = self.conflicts - self.solver.accum_stats()["conflicts"]
        if left <= 0:
            raise OutOfBudget
        self.solver.conf_budget(left)
        satisfiable = self.solver.solve_limited(assumed)
        if satisfiable is None:
            raise OutOfBudget
        return Model(self.solver.get_model()) if satisfiable else None

    def rules_out(self, assumed: list[int]) -> bool:
        """A shortcut, so it is false where the budget runs out, and takes none from the other questions."""
        spent = self.solver.accum_stats()["conflicts"]
        try:
            return not self.solve(assumed)
        except OutOfBudget:
            return False
        finally:
            self.conflicts += self.solver.accum_stats()["conflicts"] - spent

    def close(self) -> None:
        self.solver.delete()
