"""What every service shares: installing once, free ports, and a process that can be abused."""

import os
import random
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

from filelock import FileLock

SERVICES = Path(__file__).parents[2] / ".services"
HOST = "127.0.0.1"
_START_DEADLINE_S = 180
_STOP_DEADLINE_S = 60
# Below the ports of outgoing connections, one of which could take a service's port mid-restart.
_PORTS = range(12_000, 32_000)
_handed_out = set()


class UnavailableError(Exception):
    """The service cannot be installed here. The message says what is missing."""


def free_port():
    while True:
        port = random.SystemRandom().choice(_PORTS)
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
        if port not in _handed_out:
            _handed_out.add(port)
            return port


def is_listening(port):
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((HOST, port)) == 0


def program(*names):
    """The path of the first of `names` that is installed."""
    for name in names:
        if path := shutil.which(name) or shutil.which(name, path="/usr/sbin"):
            return path
    raise UnavailableError(f"{names[0]} is not on PATH (see .ci/install-system-packages)")


def run(*command, **options):
    """One step of an installation."""
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    if done.returncode:
        raise UnavailableError(f"{command[0]} failed: {(done.stdout + done.stderr)[-2000:]}")


def provisioned(name, install):
    """`.services/<name>`, filled by `install(folder)` unless that has succeeded before."""
    folder = SERVICES / name
    SERVICES.mkdir(exist_ok=True)
    with FileLock(SERVICES / f"{name}.lock"):
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            (folder / ".complete").touch()
    return folder


class Service:
    """A server whose data and log live in `folder`. Both, and its ports, outlast a restart."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log = self.folder / "server.log"
        self.port = free_port()
        self.process = None

    @classmethod
    def provision(cls):
        """Installs the server if need be, and returns its path. Raises UnavailableError."""
        raise NotImplementedError

    def command(self):
        """The server's arguments. Called before each start, so it may prepare `folder`."""
        raise NotImplementedError

    def environment(self):
        """The variables that the server runs with."""
        return dict(os.environ)

    def is_ready(self):
        return is_listening(self.port)

    def settings(self):
        """The variables that point f1stream at this server."""
        raise NotImplementedError

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*map(str, self.command())],
                cwd=self.folder,
                env=self.environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        deadline = time.monotonic() + _START_DEADLINE_S
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                last_words = self.log.read_text(errors="replace")[-3000:]
                raise RuntimeError(f"{type(self).__name__} did not start:\n{last_words}")
            time.sleep(0.05)

    def stop(self):
        self.resume()
        self.process.terminate()
        try:
            self.process.wait(_STOP_DEADLINE_S)
        except subprocess.TimeoutExpired:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def pause(self):
        """Connections stay open and nothing answers, as when a machine hangs."""
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
