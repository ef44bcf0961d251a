"""Gives imported work the connection, worker queue and OS user that the user chose."""

from collections.abc import Iterator
from typing import Any

from jobs.actions.commands import CommandAction
from jobs.programs.action import ProgramAction
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.transfer.importing.order import Options
from schedulerweb.transfer.lacking import parts_of
from schedulerweb.transfer.reading import os_user_credential

# An import that is not told them leaves them as they are.
PLACES = {"connection", "queue", "credential"}


def _actions_of(part: Any, namespace: str, catalog: Catalog) -> Iterator[tuple[Any, str]]:
    """What a job or a step does, itself or through its program, each with the namespace of the names in it."""
    action = vars(part).get("action")
    name = action.program if isinstance(action, ProgramAction) else "" if action else vars(part).get("program")
    if name and (program := catalog.find(["program"], name, namespace)):
        yield program.action, program.namespace
    elif action:
        yield action, namespace


def runs_command(spec: Any, catalog: Catalog) -> bool:
    actions = (each for _, part in parts_of(spec) for each, _ in _actions_of(part, spec.namespace, catalog))
    return any(isinstance(action, CommandAction) for action in actions)


def connections_of(spec: Any, catalog: Catalog) -> set[tuple[str, str]]:
    """Each as a namespace and a name in it, where no name means its default."""
    parts = [part for _, part in parts_of(spec)]
    users = [(part, spec.namespace) for part in parts]
    users += [each for part in parts for each in _actions_of(part, spec.namespace, catalog)]
    return {(namespace, user.connection) for user, namespace in users if "connection" in vars(user)}


def placed(spec: Any, connection: str, options: Options, catalog: Catalog) -> Any:
    """Only what the file leaves open is filled in."""
    if not (connection or options.queue or options.os_user):
        return spec

    def fill(part: Any) -> Any:
        fields, update = vars(part), dict[str, Any]()
        if connection and fields.get("connection") == "":
            update["connection"] = connection
        if options.os_user and isinstance(part, CommandAction) and not part.credential:
            update["credential"] = os_user_credential(options.os_user)["name"]
        actions = (action for action, _ in _actions_of(part, spec.namespace, catalog))
        if options.queue and fields.get("queue", "") is None and any(isinstance(a, CommandAction) for a in actions):
            update["queue"] = options.queue
        if fields.get("action") and (action := fill(part.action)) is not part.action:
            update["action"] = action
        if fields.get("steps"):
            update["steps"] = list(map(fill, part.steps))
        return part.model_copy(update=update) if update else part

    return fill(spec)
