"""The installation's settings and its data folder. Imports no Django, so that `schedulerweb calendar` stays quick."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
lazy import secrets
lazy import tempfile

lazy from dotenv import dotenv_values
lazy from platformdirs import user_data_path
lazy from tzlocal import get_localzone_name

PREFIX = "SCHEDULERWEB_"
SETTINGS_FILE = "settings.env"
UP_LOCK = "up.lock"
# So that `doctor` can tell a misspelt name.
names_read = {"HOME"}


class ConfigError(Exception):
    """A setting or the data folder cannot be used; the message says why."""


class AlreadyRunning(ConfigError):
    pass


@cache
def home() -> Path:
    return Path(os.environ.get(f"{PREFIX}HOME") or user_data_path("schedulerweb")).expanduser().absolute()


@cache
def _settings_file() -> dict[str, str | None]:
    path = home() / SETTINGS_FILE
    try:
        values = dotenv_values(path, interpolate=False, encoding="utf-8-sig") if path.exists() else {}
    except (OSError, UnicodeDecodeError) as error:
        raise ConfigError(f"Cannot read {path} as UTF-8 text: {error}") from error
    for name, value in values.items():
        if not name.startswith(PREFIX) or value is None:
            raise ConfigError(f"{path}: write each line as {PREFIX}NAME=value. One begins with {name[:30]!r}.")
    return values


def names_given() -> set[str]:
    given = [*os.environ.items(), *_settings_file().items()]
    return {name.removeprefix(PREFIX) for name, value in given if name.startswith(PREFIX) and value}


def setting(name: str, default: str = "") -> str:
    """From the environment, or else from settings.env in the data folder."""
    names_read.add(name)
    return (os.environ.get(PREFIX + name) or _settings_file().get(PREFIX + name) or default).strip()


def address_of_up() -> str | None:
    """Where `up` listens or last listened, for the command line, which is not started by it."""
    with suppress(FileNotFoundError):
        found = re.search(r"http://[^/\s]+", (home() / UP_LOCK).read_text())
        return found[0] if found else None
    return None


def time_zone() -> str:
    if zone := setting("TIME_ZONE"):
        return zone
    try:
        return get_localzone_name() or "UTC"
    except (LookupError, ValueError) as error:
        raise ConfigError(f"Cannot tell this machine's time zone ({error}). Set {PREFIX}TIME_ZONE.") from error


def prepare_home() -> None:
    folder = home()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder that holds other things is not ours to close; our files in it are private all the same.
        if {path.name for path in folder.iterdir()} <= {SETTINGS_FILE} and folder.stat().st_uid == os.geteuid():
            folder.chmod(0o700)
        if not os.access(folder, os.W_OK):
            raise PermissionError("it is not writable")
    except OSError as error:
        raise ConfigError(f"Cannot use {folder} as the data folder: {error}") from error


def key_file() -> Path:
    return home() / "secret.key"


@cache
def secret_key() -> str:
    if key := setting("SECRET_KEY"):
        return key
    path = key_file()
    if not path.exists():
        prepare_home()
        # Linking a finished file means that two first starts agree on one key, and nobody reads half of it.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            print(secrets.token_urlsafe(50), file=draft, flush=True)
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()
