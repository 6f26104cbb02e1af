"""Running f1stream as a user does."""

import json
import os
import subprocess
import sys
from pathlib import Path

F1STREAM = Path(sys.executable).with_name("f1stream")
TINY_FEED = Path(__file__).parent / "tiny_feed"


def f1stream(*arguments, env=None, expected=0, program=(F1STREAM,)):
    """The finished process, which must have the expected exit code and show no traceback."""
    done = subprocess.run(
        [*program, *map(str, arguments)],
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == expected, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def query(sql, env=None):
    return json.loads(f1stream("query", sql, "--format", "json", env=env).stdout)
