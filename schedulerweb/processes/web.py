"""The web server."""

import errno
import gc
import os
import signal
import socket
import warnings
from functools import partial
from typing import Any

from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication

from schedulerweb.config import ConfigError
from schedulerweb.processes.pulses import keep_probing
from schedulerweb.processes.signals import when_supervisor_ends

THREADS = 8


def listen_on(host: str, port: int) -> socket.socket:
    if not host:
        raise ConfigError("--host is empty. To listen on every address, give 0.0.0.0.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ConfigError(f"Port {port} on {host} is in use. Choose another with --port.") from error
        raise ConfigError(f"Cannot listen on {host} port {port}: {error.strerror}.") from error


class WebServer(BaseApplication):
    def __init__(self, listener: socket.socket, workers: int) -> None:
        self._address = listener.getsockname()[:2]
        self._options = {
            "bind": f"fd://{listener.detach()}",
            "proc_name": "schedulerweb",
            "workers": workers,
            "worker_class": "gthread",
            "threads": THREADS,
            "preload_app": True,
            "graceful_timeout": 3,
            "loglevel": "warning",
            "control_socket_disable": True,
            "post_worker_init": lambda _: self._report_to_supervisor(),
        }
        super().__init__()

    def _report_to_supervisor(self) -> None:
        when_supervisor_ends(partial(os.kill, os.getppid(), signal.SIGTERM))
        keep_probing(*self._address)

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        # WhiteNoise serves from the package itself, so there is no collected folder for it to find.
        warnings.filterwarnings("ignore", "No directory at")
        application = get_wsgi_application()
        get_resolver().check()  # Imports the views before the fork, so the first page is quick.
        connection.close()
        gc.freeze()  # A collection would copy every page that the fork shares.
        gc.set_threshold(50_000)  # Drawing a large chain makes many objects, and few of them are garbage.
        return application
