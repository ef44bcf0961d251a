import typer

from schedulerweb.cli.installation import connect
from schedulerweb.core.database import prepare_database
lazy from schedulerweb.transfer import demo

commands = typer.Typer()


@commands.command()
def load() -> None:
    """Load a small warehouse batch into the namespace DEMO, unless that holds anything."""
    prepare_database()  # Not connect(), which suits a command that soon ends: `up --demo` calls this too.
    if demo.load():
        print("The demo is loaded into the namespace DEMO. `schedulerweb demo remove` takes it out again.", flush=True)
    else:
        print("The namespace DEMO already has definitions, and is left as it is.", flush=True)


@commands.command()
def remove() -> None:
    """Stop and drop what the demo has made, and delete its warehouse file."""
    found = demo.remove(connect())
    for each in found:
        name = f"{each.definition.of_kind.label} {each.definition}"
        print(f"Kept the {name}. {each.kept}" if each.kept else f"Dropped the {name}.")
    if not found:
        print("The demo is not loaded.")
