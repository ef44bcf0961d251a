"""Refusals. Pages, the API and the CLI each show them in their own way."""

from dataclasses import dataclass

FieldPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Problem:
    message: str
    field: FieldPath = ()
    # Which of several specs it concerns.
    index: int = 0

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.field))}: {self.message}" if self.field else self.message


class Refused(Exception):
    status = 400

    def __init__(self, *problems: str | Problem) -> None:
        self.problems = [each if isinstance(each, Problem) else Problem(each) for each in problems]
        super().__init__("\n".join(map(str, self.problems)))


class Invalid(Refused):
    @classmethod
    def at(cls, field: str | FieldPath, message: str) -> Invalid:
        return cls(Problem(message, (field,) if isinstance(field, str) else field))


class Unauthorized(Refused):
    status = 401


class Forbidden(Refused):
    status = 403


class NotFound(Refused):
    status = 404


class Conflict(Refused):
    status = 409
