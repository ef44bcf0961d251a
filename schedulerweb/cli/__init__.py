"""The `schedulerweb` command. Exit status: 0 done, 1 the run or check failed, 2 bad input."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from functools import partial

lazy import django

from jobs.calendar import CalendarError
from schedulerweb.config import ConfigError
lazy from schedulerweb.cli import calendar
lazy from schedulerweb.core.errors import Refused

BAD_INPUT = 2


def main() -> None:
    # What is imported lives to the end. Searching it for garbage would slow the start, and later delay due jobs.
    gc.disable()
    try:
        command = _load_command(sys.argv[1:])
        gc.freeze()
        gc.enable()
        command()
    except (Refused, ConfigError, CalendarError) as error:
        print(error, file=sys.stderr)
        sys.exit(BAD_INPUT)
    finally:
        # Or Python would search and free it all as it exits: a tenth of a large import's time.
        gc.freeze()


def _load_command(words: list[str]) -> Callable[[], object]:
    if words[:1] == ["calendar"]:
        # Ctrl-C and `| head` end it without a traceback, as typer sees to for the others.
        for number in (signal.SIGINT, signal.SIGPIPE):
            signal.signal(number, signal.SIG_DFL)
        return partial(calendar.run, words[1:])
    os.environ["DJANGO_SETTINGS_MODULE"] = "schedulerweb.settings"
    django.setup()
    from schedulerweb.cli import commands

    return partial(commands.app_for(words[:1]), prog_name="schedulerweb")
