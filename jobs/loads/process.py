"""Starts the reading process and listens to it, so that parsing costs a worker neither its GIL nor its memory."""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

from jobs.actions.base import ActionFailed
from jobs.actions.child import inherited_environment
from jobs.loads import reading
from jobs.loads.reading.messages import Batch, End, Layout, Note, Request
from schedulerweb.core.text import printable

POLL_SECONDS = 0.1


@contextmanager
def read_files(
    request: Request, note: Callable[[str], None], check: Callable[[], None]
) -> Iterator[tuple[Layout | None, Iterator[Batch]]]:
    """There is no layout if every file is empty. `check` is called often, and raises to give up."""
    ours, theirs = os.pipe()
    environment = inherited_environment() | {"PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    with Connection(ours, writable=False) as answers:
        try:
            # It ends when its standard input does, so it cannot outlive us. -P keeps other `jobs` folders out.
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", reading.__name__, str(theirs)],
                stdin=subprocess.PIPE,
                pass_fds=[theirs],
                env={name: value for name, value in environment.items() if value},
                start_new_session=True,
            )
        finally:
            os.close(theirs)
        with child:
            threading.Thread(target=_kill_on_giving_up, args=[child, check], daemon=True).start()
            try:
                assert child.stdin
                pickle.dump(request, child.stdin)
                child.stdin.flush()
                messages = _messages(answers, child, note, check)
                first = next(messages, None)
                yield (
                    first if isinstance(first, Layout) else None,
                    (each for each in messages if isinstance(each, Batch)),
                )
            finally:
                child.kill()


def _kill_on_giving_up(child: subprocess.Popen[bytes], check: Callable[[], None]) -> None:
    """A reader that hangs halfway through a message would otherwise keep us waiting for the rest."""
    try:
        while child.poll() is None:
            check()
            time.sleep(POLL_SECONDS)
    except Exception:  # The listening thread raises it again.
        child.kill()


def _messages(
    answers: Connection, child: subprocess.Popen[bytes], note: Callable[[str], None], check: Callable[[], None]
) -> Iterator[Layout | Batch]:
    while True:
        check()
        if not answers.poll(POLL_SECONDS):
            continue
        try:
            message = answers.recv()
        except EOFError, OSError:
            check()
            raise ActionFailed(f"The process that reads the files ended early, with code {child.wait()}.") from None
        if isinstance(message, Note):
            note(message.text)
        elif not isinstance(message, End):
            yield message
        elif message.error:
            raise ActionFailed(printable(message.error))
        else:
            return
