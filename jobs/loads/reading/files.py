"""Finds the files that a source names."""

import glob
import os
import stat
from itertools import islice
from pathlib import Path

from jobs.loads.reading.messages import Request, Unreadable

MAX_FILES = 10_000
# A process's files there hold its environment, and with it the installation's keys.
_SYSTEM_FOLDERS = ("/proc", "/sys")


def find_files(request: Request) -> list[Path]:
    """In the order of their names."""
    source = Path(request.source).expanduser()
    _refuse_if_closed(source, request)
    if os.path.lexists(source) or not glob.has_magic(str(source)):
        found = [source]
    elif request.arrived:
        found = [arrived := Path(os.path.normpath(request.arrived))]
        if not (arrived.match(str(source)) or arrived.resolve().match(str(source.resolve()))):
            raise Unreadable(
                f"The file that arrived, {arrived}, does not match {source}. "
                "If it only signals that the data is ready, turn arrived_file off."
            )
    else:
        # Excel keeps a lock file beside each open workbook.
        matches = (Path(each) for each in glob.iglob(str(source)))  # noqa: PTH207
        found = sorted(islice((each for each in matches if not each.name.startswith("~$")), MAX_FILES + 1))
        if len(found) > MAX_FILES:
            raise Unreadable(f"More than {MAX_FILES:,} files match {source}.")
        if not (found := [each for each in found if not each.is_dir()]):
            raise Unreadable(f"No file matches {source}.")
    for path in found:
        _refuse_if_closed(path, request)
        _require_plain_file(path)
    return found


def _require_plain_file(path: Path) -> None:
    """Not by is_file(), to which a folder that we may not enter looks empty."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError as error:
        raise Unreadable(f"There is no file {path}.") from error
    except OSError as error:
        raise Unreadable(f"Cannot read {path}: {error.strerror}.") from error
    if not stat.S_ISREG(mode):
        raise Unreadable(f"{path} is not a plain file.")


def _refuse_if_closed(path: Path, request: Request) -> None:
    closed = [Path(folder).resolve() for folder in (request.closed_folder, *_SYSTEM_FOLDERS)]
    if not request.shown_as and any(map(path.resolve().is_relative_to, closed)):
        raise Unreadable(f"{request.source} leads into the installation's own data folder or the system's.")
