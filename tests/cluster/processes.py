"""f1stream commands as processes that can be killed, paused and listened to."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

F1STREAM = [str(Path(sys.executable).with_name("f1stream"))]
DEADLINE_S = 240


def wait_until(condition, what, deadline_s=DEADLINE_S):
    deadline = time.monotonic() + deadline_s
    while not (outcome := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {deadline_s} s in vain for {what}.")
        time.sleep(0.05)
    return outcome


class Command:
    """Started at once. As a context manager, it is killed at the end if it is still running."""

    def __init__(self, *arguments, env=None, program=F1STREAM, cwd=None):
        self.arguments = [*map(str, arguments)]
        self.process = subprocess.Popen(
            [*program, *self.arguments],
            env=os.environ | {name: str(value) for name, value in (env or {}).items()},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self._lines = []
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def output(self):
        return "".join(self._lines)

    @property
    def is_running(self):
        return self.process.poll() is None

    def wait(self):
        code = self.process.wait(DEADLINE_S)
        self._listener.join(DEADLINE_S)
        return code

    def finish(self, expected=0):
        """Waits for the exit code, and returns the output."""
        with self:
            code = self.wait()
        assert code == expected, f"{self.arguments} exited with {code}:\n{self.output}"
        assert "Traceback" not in self.output, self.output
        return self.output

    def await_output(self, text):
        wait_until(lambda: text in self.output or not self.is_running, repr(text))
        assert text in self.output, self.output

    def stop(self):
        """SIGTERM must end it cleanly."""
        self.process.terminate()
        return self.finish()

    def kill(self):
        self.process.kill()
        self.wait()

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def _listen(self):
        with self.process.stdout as lines:
            for line in lines:
                self._lines.append(line)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
