"""The commands that look at a home, on one backfilled and built generated weekend."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import httpx
import pytest
import zstandard
from playwright.sync_api import sync_playwright

from stream.rehearsal.weekend import MEETING_KEY, PRACTICE_KEY, RACE_KEY, TINY, generate_weekend
from tests.services.base import free_port
from tests.support.commands import f1stream, query
from tests.support.rehearsal import serving

pytestmark = pytest.mark.slow
MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def server():
    weekend = generate_weekend(size=replace(TINY, samples_per_s=0.5))
    with serving(weekend) as running:
        drivers = weekend[-1].rows("drivers").objects()
        for driver in drivers[:2]:
            driver |= {"full_name": MARKUP, "team_name": "<b>x</b>", "team_colour": "0;x:y"}
        running.rehearsal.replace(RACE_KEY, "drivers", drivers)
        running.rehearsal.replace(PRACTICE_KEY, "car_data", [])
        yield running


@pytest.fixture(scope="module")
def env(server, tmp_path_factory):
    settings = server.env | {"F1STREAM_HOME": tmp_path_factory.mktemp("home")}
    f1stream("backfill", "--meeting", MEETING_KEY, env=settings)
    return settings


@pytest.fixture
def browse(chromium):
    """Opens a file. Any error, dialog or request to anywhere else fails the test."""
    troubles = []
    with sync_playwright() as playwright, playwright.chromium.launch(**chromium) as browser:

        def open_file(name):
            page, address = browser.new_page(), Path(name).absolute().as_uri()
            for event in ("pageerror", "dialog"):
                page.on(event, lambda trouble: troubles.append(trouble))
            page.on("console", lambda said: said.type == "error" and troubles.append(said.text))
            page.on("request", lambda sent: sent.url == address or troubles.append(sent.url))
            page.goto(address)
            return page

        yield open_file
    assert troubles == []


def test_status_follows_a_batch_from_archived_to_loaded_to_built(env, server):
    def race(settings):
        shown = f1stream("status", "--json", "--session", RACE_KEY, env=settings).stdout
        (partition,) = json.loads(shown)["partitions"]
        laps = next(one for one in partition["entities"] if one["entity"] == "laps")
        return laps["archived_batches"], laps["loaded_batches"], partition["built"]

    assert race(env) == (1, 1, True)
    assert "Veldmere" in f1stream("status", env=env).stdout
    fresh = env | {"F1STREAM_HOME": "fresh"}
    shutil.copytree(env["F1STREAM_HOME"] / "archive", "fresh/archive")
    assert race(fresh) == (1, 0, False)
    f1stream("replay", "--no-build", env=fresh)
    assert race(fresh) == (1, 1, False)


def test_a_date_range_builds_its_sessions(env):
    days = ("--start-date", "2025-08-17", "--end-date", "2025-08-17")
    done = f1stream("build", *days, "--full-refresh", "--select", "fct_results", env=env)
    assert f"fct_results for {RACE_KEY}" in done.stderr
    assert query("select count(distinct session_key) as n from silver.fct_results", env) == [
        {"n": 3}
    ]
    assert "Nothing new" in f1stream("build", env=env).stderr


def test_lineage_leads_from_endpoint_to_gold_as_text_and_as_a_page(env, browse):
    text = f1stream("lineage", "gold_pit_stop_duration_by_team", env=env).stdout
    assert "bronze.pits <- topic f1.pits <- endpoint pit\n" in text
    assert "car_data" not in text
    f1stream("lineage", "--out", "lineage.html", env=env)
    page = browse("lineage.html")
    page.click("[data-name='silver.fct_telemetry']")
    assert page.get_attribute("[data-name='endpoint car_data']", "class") == ""
    assert page.get_attribute("[data-name='endpoint team_radio']", "class") == "unrelated"


def test_a_row_s_batch_leads_to_its_object_and_to_a_request_that_gives_it(env):
    (row,) = query("select max(_batch_id) as id from bronze.locations", env)
    lines = f1stream("lineage", "--batch", row["id"], env=env).stdout.splitlines()
    traced = dict(line.split(maxsplit=1) for line in lines)
    stored = zstandard.decompress(Path(traced["archive"]).read_bytes())
    assert httpx.get(traced["request"].removeprefix("GET ")).content == stored


def test_validate_changes_nothing_and_says_how_to_mend_each_failure(env):
    home = env["F1STREAM_HOME"]

    def contents():
        return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}

    before = contents()
    assert "FAILED" not in f1stream("validate", env=env).stdout
    assert contents() == before
    Path("broken/models").mkdir(parents=True)
    Path("broken/models/mine.sql").write_text("select * from {{ ref('nonesuch') }}")
    Path("file").touch()
    broken = {
        "F1STREAM_HOME": "broken",
        "F1STREAM_ARCHIVE": "file/archive",
        "F1STREAM_API_URL": f"http://127.0.0.1:{free_port()}/v1",
        "F1STREAM_SCHEDULE_BUILD": "every minute",
    }
    report = f1stream("validate", env=env | broken, expected=1)
    assert "Failed: schedule, archive, dbt, api." in report.stderr
    assert all(hint in report.stdout for hint in ("SCHEDULE_BUILD", "nonesuch", "F1STREAM_API_URL"))


def test_a_weekend_s_report_draws_every_chart_and_shows_markup_as_text(env, browse):
    f1stream("report", "--meeting", MEETING_KEY, env=env)
    assert Path("report.html").stat().st_size < 8_000_000
    page = browse("report.html")
    drawn = page.locator("section:has(.main-svg) h3").all_inner_texts()
    assert drawn == [
        *("Race trace", "Lap times", "Tyre strategy", "Pit stops by team", "Fastest laps"),
        *("Lap times", "Gaps to team-mates", "Fastest laps"),
        "Lap times",
    ]
    assert page.locator(".shapelayer path").count() >= 2
    assert page.get_by_text(MARKUP).count() == 2
    assert page.locator("svg").get_by_text("<b>x</b>").count() == 1


def test_the_chosen_drivers_delta_ends_at_the_gap_between_their_laps(env, browse):
    best = query(
        "select name_acronym, best_lap_time_s from gold.gold_driver_race_summary "
        "where is_classified order by 2 desc limit 2",
        env,
    )
    names = [row["name_acronym"] for row in best]
    f1stream("report", "--drivers", ",".join(names).lower(), env=env)
    traces = browse("report.html").locator(".chart").last.evaluate("chart => chart.data")
    assert [trace["name"][:3] for trace in traces[:2]] == names
    gap = best[1]["best_lap_time_s"] - best[0]["best_lap_time_s"]
    assert (traces[-1]["y"][0], traces[-1]["y"][-1]) == pytest.approx((0, gap), abs=0.002)
    assert names[0] in f1stream("report", "--drivers", "XXX,YYY", env=env, expected=1).stderr
