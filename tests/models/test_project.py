"""The dbt project as a whole, and the pages that describe it."""

import json
import re
from pathlib import Path

import pytest
import yaml

from loaders.build.project import BUILT_IN_PROJECT
from stream.openf1.seeds import read_seed
from tests.models.invented import session

DOCS = Path(__file__).parents[2] / "docs"
MODELS = {path.stem: path for path in (BUILT_IN_PROJECT / "models").rglob("*.sql")}
QUERIES = re.findall(r"```sql\n(.*?)```", (DOCS / "queries.md").read_text(), re.DOTALL)


def properties(name):
    return yaml.safe_load(MODELS[name].with_suffix(".yml").read_text())


def test_only_staging_reads_bronze():
    readers = [
        path
        for path in MODELS.values()
        if re.search(r"\b(source|current_rows|session_rows|calendar_rows)\(", path.read_text())
    ]
    assert readers
    assert all("staging" in path.relative_to(BUILT_IN_PROJECT).parts for path in readers)


def test_every_model_is_described_and_on_the_page_of_tables():
    page = (DOCS / "tables.md").read_text()
    for name in MODELS:
        assert properties(name)["models"][0]["description"]
        assert name.startswith("base_") or f"`{name}`" in page


def test_the_documented_variables_are_the_project_s():
    page = (DOCS / "modelling.md").read_text()
    documented = re.findall(r"^\| `(\w+)` \| ([\d.]+) \|", page, re.MULTILINE)
    project = yaml.safe_load((BUILT_IN_PROJECT / "dbt_project.yml").read_text())
    assert {name: float(value) for name, value in documented} == project["vars"]


def test_the_documented_seeds_load(tmp_path):
    examples = re.findall(r"```csv\n(.*?)```", (DOCS / "tables.md").read_text(), re.DOTALL)
    for name, text in zip(("tyre_allocations.csv", "events.csv"), examples, strict=True):
        (tmp_path / name).write_text(text)
        assert read_seed(tmp_path / name) == text


@pytest.mark.slow
def test_every_documented_column_exists(seasons):
    page = (DOCS / "tables.md").read_text()
    for name, path in MODELS.items():
        layer = path.relative_to(BUILT_IN_PROJECT / "models").parts[0]
        named = {column["name"] for column in properties(name)["models"][0].get("columns", [])}
        if layer != "staging" and (row := re.search(rf"^\| `{name}` (.*)", page, re.MULTILINE)):
            named |= set(re.findall(r"`(\w+)`", row[1]))
        if named:
            assert named <= set(seasons.table(f"from {layer}.{name} limit 0").column_names), name


@pytest.mark.slow
def test_the_fans_queries_give_their_answers(seasons):
    pace, qualifying, pit_lane, cheap_stops, pole = (seasons.rows(sql) for sql in QUERIES)
    assert pace[0][:3] == ("VER", "Red Bull Racing", 1)
    assert qualifying[0] == ("HUL", "MAG", 2, -0.678)
    assert pit_lane[0] == ("McLaren", 2, 27.9, 27.8)
    assert ("RUS", 23, False, 8) in cheap_stops
    assert [from_m for from_m, _, _ in pole] == list(range(0, 5412, 250))
    assert all(100 < speed < 340 for _, *speeds in pole for speed in speeds)


@pytest.mark.slow
def test_unit_tests_and_source_freshness_pass_under_plain_dbt(home, tmp_path):
    home.load_session(session(1))
    home.build()
    target = ("--target-path", str(tmp_path / "target"))

    assert home.dbt("test", "--select", "test_type:unit", *target) == 0
    results = json.loads((tmp_path / "target" / "run_results.json").read_text())["results"]
    written = sum(len(properties(name).get("unit_tests", [])) for name in MODELS)
    assert [result["status"] for result in results] == ["pass"] * written

    assert home.dbt("source", "freshness", *target) == 0
    sources = json.loads((tmp_path / "target" / "sources.json").read_text())["results"]
    assert {s["status"] for s in sources if s["unique_id"].endswith(".laps")} == {"pass"}
