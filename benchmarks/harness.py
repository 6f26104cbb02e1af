"""What the benchmarks share: the recordings, peers' environments, and timing a whole process."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
RECORDINGS = Path(os.environ.get("F1STREAM_TEST_RECORDINGS", ROOT.parent / "shared/recordings"))
F1STREAM = Path(sys.executable).with_name("f1stream")
BENCHMARK_RACE = 9655
RACES_WITH_TELEMETRY = (9655, 9149, 9472)
DLT = ("dlt[duckdb]==1.31.0", "httpx", "msgspec", "pyarrow")

# No benchmark may report usage, look for cloud credentials, or use the developer's settings.
_QUIET = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "DO_NOT_TRACK": "1",
    "NO_GCE_CHECK": "True",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
}
# A child inherits its parent's peak memory, so a small go-between starts it and reports on it.
_MEASURE = """
import os, subprocess, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[2:]).pid, 0)
seconds = time.perf_counter() - started
with open(sys.argv[1], "w") as report:
    print(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=report)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float  # of its largest process

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s  {self.cpu_seconds:6.2f} s CPU  {self.peak_mb:5.0f} MB"


def recordings() -> Path:
    if not RECORDINGS.is_dir():
        print(f"Skipped: no recordings in {RECORDINGS}. Set F1STREAM_TEST_RECORDINGS.")
        sys.exit(0)
    return RECORDINGS


def environment(settings: Mapping[str, object]) -> dict[str, str]:
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("F1STREAM_", "AWS_"))}
    return inherited | _QUIET | {name: str(value) for name, value in settings.items()}


def peer_python(name: str, requirements: Sequence[str], base: str = sys.executable) -> Path:
    """The interpreter of an environment of the peer's own, made on first use."""
    folder = ROOT / ".benchmarks" / name
    python, stamp = folder / "bin" / "python", folder / "requirements"
    if not stamp.exists() or stamp.read_text() != " ".join(requirements):
        uv = Path(sys.executable).with_name("uv")
        subprocess.run([uv, "venv", "-q", "--clear", "-p", base, folder], check=True)
        install = [uv, "pip", "install", "-q", "--compile-bytecode", "-p", python, *requirements]
        subprocess.run(install, check=True)
        stamp.write_text(" ".join(requirements))
    return python


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="f1stream-bench-") as folder:
        yield Path(folder)


def measure(command: Sequence[object], folder: Path, settings: Mapping[str, object]) -> Cost:
    """Runs the command in `folder`, from the start of its process to its exit."""
    report = folder / ".cost"
    done = subprocess.run(
        [sys.executable, "-S", "-c", _MEASURE, report, *map(str, command)],
        cwd=folder,
        env=environment(settings),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-3000:]}")
    seconds, cpu_seconds, peak = map(float, report.read_text().split())
    return Cost(seconds, cpu_seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))


def median_of(rounds: int, **contenders: Callable[[], Cost]) -> dict[str, Cost]:
    """Takes the contenders in turn, so that a noisy spell falls on all of them alike."""
    costs: dict[str, list[Cost]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            costs[name].append(run())
    medians = {
        name: Cost(*(statistics.median(getattr(c, f) for c in runs) for f in Cost.__annotations__))
        for name, runs in costs.items()
    }
    for name, cost in medians.items():
        print(f"  {name.replace('_', ' '):44} {cost}", flush=True)
    return medians


def against_target(
    what: str, value: float, *, at_least: float | None = None, at_most: float | None = None
) -> None:
    met = value >= at_least if at_least is not None else value <= (at_most or 0)
    target = f"at least {at_least:g}" if at_least is not None else f"at most {at_most:g}"
    print(f"{'met   ' if met else 'MISSED'} {what}: {value:.4g} ({target})", flush=True)


def ten_races() -> list:
    """The three real races with telemetry, served again under made-up keys until there are ten."""
    from stream.rehearsal.recording import read_folders

    real = read_folders([recordings() / str(key) for key in RACES_WITH_TELEMETRY])
    real.sort(key=lambda recording: RACES_WITH_TELEMETRY.index(recording.session_key))
    return [*real, *(real[n % 3].rekeyed(80_000 + n, 8_000 + n) for n in range(7))]
