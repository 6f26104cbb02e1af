"""The manual's commands exist, its links lead somewhere, and its examples run."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from stream import metrics
from stream.cli.app import app
from stream.rehearsal.recording import read_folders
from stream.rehearsal.weekend import MEETING_KEY, TINY, generate_weekend
from tests.support.commands import F1STREAM, f1stream
from tests.support.rehearsal import serving

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run_examples(page, env):
    """Each shell block that uses the program, as a user would paste it."""
    scripts = [b for b in blocks(page, "sh") if re.search(r"^f1stream ", b, re.MULTILINE)]
    assert scripts
    for script in scripts:
        script = f'set -e; PATH="{F1STREAM.parent}:$PATH"\n{script}'
        f1stream("-c", script, program=["bash"], env=env)


@each_page
def test_every_command_and_option_that_a_page_shows_exists(page):
    commands = typer.main.get_command(app).commands
    for line in re.findall(
        r"(?:^|`)f1stream ([a-z][^`\n#&|]*)", "\n".join(shown(page)), re.MULTILINE
    ):
        name = line.split()[0]
        known = {option for parameter in commands[name].params for option in parameter.opts}
        if name != "dbt":
            assert set(re.findall(r"(?<![\w-])--[a-z-]+", line)) <= known | {"--help"}, line


def shown(page):
    return [*blocks(page, "sh"), *re.findall(r"`f1stream [^`]+`", page.read_text())]


@each_page
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_alert_rules_use_metrics_that_exist():
    (rules,) = blocks(ROOT / "docs/operations.md", "yaml")
    used = set(re.findall(r"(f1stream_\w+?)(?:_total)?\b", rules))
    assert len(used) == 3
    assert used <= {getattr(metric, "_name", None) for metric in vars(metrics).values()}


@pytest.mark.slow
def test_the_quick_start_runs(recordings):
    (race,) = read_folders([recordings / "9655"])
    with serving(race.replacing("car_data", []).replacing("location", [])) as server:
        for page in ("README.md", "docs/quick-start.md"):
            run_examples(ROOT / page, server.env)
    assert len(Path("laps.csv").read_text().splitlines()) == 1 + 944
    Path("f1stream-data").rename("f1stream-demo")
    (python,) = blocks(ROOT / "docs/own-feed.md", "python")
    assert "944" in subprocess.check_output([sys.executable, "-c", python], text=True)


@pytest.mark.exhaustive
def test_the_operations_page_runs():
    with serving(generate_weekend(size=TINY)) as server:
        f1stream("backfill", "--meeting", MEETING_KEY, "--no-build", env=server.env)
        run_examples(ROOT / "docs/operations.md", server.env)
    assert Path("lineage.html").exists()


@pytest.mark.exhaustive
def test_the_taxi_example_s_page_runs(taxi_files, tmp_path, monkeypatch):
    clone = tmp_path / "clone"
    clone.mkdir()
    (tmp_path / "shared").symlink_to(taxi_files.parent)
    (clone / "examples").symlink_to(ROOT / "examples")
    (clone / ".venv").symlink_to(sys.prefix)
    monkeypatch.chdir(clone)
    page = ROOT / "examples/nyc_taxi/README.md"
    command = shlex.split(blocks(page, "sh")[0])
    assert "new" in f1stream(*command[1:], program=command[:1]).stderr
    run_examples(page, {})
