import gc
import getpass
from typing import Annotated

import typer

from schedulerweb.core.access import Actor
from schedulerweb.core.database import prepare_database
from schedulerweb.core.models import Role

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="NAME, or NAMESPACE.NAME.")]
RunArgument = Annotated[int, typer.Argument(metavar="RUN", min=1, max=2**62, help="The number of a run.")]


def command_line_actor() -> Actor:
    """Whoever can open the database can do anything to it, so the command line acts as an admin."""
    return Actor(f"{getpass.getuser()} (command line)", everywhere=Role.ADMIN)


def connect() -> Actor:
    # What a command reads mostly lives until it ends, so looking for garbage often would only take time.
    gc.set_threshold(200_000)
    prepare_database()
    return command_line_actor()
