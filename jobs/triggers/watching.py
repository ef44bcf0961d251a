"""The duty that looks into each watched folder. It opens a transaction only when something has changed."""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from django.db import OperationalError

from jobs.triggers.arrivals import Overtaken, note_files, note_mount, note_trouble
from jobs.triggers.folders import Look
from jobs.triggers.models import Watch
from schedulerweb.core import clock

logger = logging.getLogger(__name__)

IDLE_SECONDS = 5
LOOK_SECONDS = 2
# A folder that takes longer to list is reported.
PATIENCE_SECONDS = 60
# A large folder is listed less often, so that it takes about this share of a core at most.
CPU_SHARE = 0.02
_JOIN_SECONDS = 0.5


@dataclass
class _Folder:
    look: Look | None = None
    next_look: float = 0
    # The watch's version and a hash of its files after the last look. While both stay, there is nothing to compare.
    known: tuple[int, int] | None = None
    ripe_at: datetime | None = None


class Lookout:
    def __init__(self) -> None:
        self._folders: dict[int, _Folder] = {}

    def watch_folders(self) -> float | None:
        watches = list(Watch.objects.select_related("watcher"))
        self._folders = {watch.pk: self._folders.get(watch.pk) or _Folder() for watch in watches}
        for watch in watches:
            _begin_look(watch, self._folders[watch.pk])
        deadline = time.monotonic() + _JOIN_SECONDS
        for watch in watches:
            if look := self._folders[watch.pk].look:
                look.join(max(deadline - time.monotonic(), 0))
                with suppress(Overtaken):
                    _end_look(watch, self._folders[watch.pk], look)
        return LOOK_SECONDS if watches else None


def _begin_look(watch: Watch, folder: _Folder) -> None:
    spec = watch.watcher.spec
    if folder.look and folder.look.folder != spec.directory_path:
        folder.look = None
    if not folder.look and time.monotonic() >= folder.next_look:
        folder.look = Look(spec.directory_path, spec.file_name, watch.version)
        folder.look.start()


def _end_look(watch: Watch, folder: _Folder, look: Look) -> None:
    if look.is_alive():
        if time.monotonic() - look.began > PATIENCE_SECONDS:
            note_trouble(watch, look.listing.trouble)
        return
    rest = look.cpu_seconds / CPU_SHARE
    folder.look, folder.next_look = None, look.began + rest if rest > LOOK_SECONDS else 0
    if look.version != watch.version:
        return
    trouble = look.listing.trouble
    try:
        if (files := look.listing.files) is not None:
            trouble = note_mount(watch, look.listing.mount) or trouble
            digest = hash(frozenset(files.items()))
            if folder.known != (watch.version, digest) or (folder.ripe_at and folder.ripe_at <= look.began_at):
                folder.ripe_at = note_files(watch, files, look.began_at, clock.now())
                folder.known = watch.version, digest
    except Overtaken, OperationalError:
        raise
    except Exception as error:
        if not watch.trouble:
            logger.exception("File watcher %s failed", watch.watcher)
        watch.refresh_from_db(fields=["version"])
        trouble = f"the scheduler could not handle its files: {type(error).__name__}."
    note_trouble(watch, trouble)
