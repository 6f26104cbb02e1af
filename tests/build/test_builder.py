"""The builder on a two-model project, so that each build is quick."""

import shutil
from contextlib import aclosing
from pathlib import Path

import pytest

import f1stream
from loaders.build import Builder, Request
from loaders.build.project import Project
from loaders.build.runner import DbtProcess
from loaders.warehouse.local import LocalWarehouse
from schemas.entity import Catalogue
from schemas.errors import F1StreamError, UsageError
from stream.clock import SystemClock
from tests.support import commands
from tests.support.batches import CATALOGUE, position, select, snapshot

pytestmark = pytest.mark.slow
TINY = Catalogue.load(commands.TINY_FEED / "schemas")


class Home:
    def __init__(self, folder):
        self.folder, self.fetched = Path(folder).absolute(), 0
        self.warehouse = LocalWarehouse(self.folder / "warehouse", TINY, SystemClock().now)
        self.builder = Builder(
            Project(commands.TINY_FEED / "dbt", TINY), self.warehouse, self.folder
        )

    async def load(self, **values):
        for site, value in values.items():
            self.fetched += 1
            rows = [] if value == "gone" else [{"sensor": 1, "value": value}]
            batch = snapshot(rows, entity="readings", partition=site, fetched=self.fetched)
            await self.warehouse.write([batch])

    async def build(self, **request):
        await self.builder.build(Request(**request))
        return self.read("total")

    def read(self, column):
        return dict(select(self.warehouse, f"select site, {column} from gold.totals"))

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text, encoding="utf-8")

    async def aclose(self):
        await self.builder.aclose()
        await self.warehouse.aclose()


@pytest.fixture
async def home(monkeypatch):
    monkeypatch.setenv("F1STREAM_FEED", str(commands.TINY_FEED))
    async with aclosing(Home("ma maison é")) as made:
        await made.load(a=1, b=2)
        assert await made.build() == {"a": 1, "b": 2}
        yield made


async def test_only_what_is_new_is_rebuilt_and_a_reader_blocks_nothing(home, monkeypatch):
    notebook, before = f1stream.connect(home.folder), home.read("built_by")
    files = set(home.folder.glob("warehouse/tables/gold/totals/*"))
    await home.load(b=5, c=7)
    assert not (await home.builder.is_built())("b")
    assert await home.build(partitions=["c"]) == {"a": 1, "b": 2, "c": 7}
    assert await home.build() == {"a": 1, "b": 5, "c": 7}
    assert home.read("built_by")["a"] == before["a"]
    # Each build wrote its one partition and the empty file that holds the columns, not all history.
    assert len(set(home.folder.glob("warehouse/tables/gold/totals/*")) - files) == 4
    assert notebook.sql("select sum(total)::int from gold.totals").fetchall() == [(3,)]
    await home.load(a="gone")
    assert await home.build() == {"b": 5, "c": 7}
    monkeypatch.setattr(DbtProcess, "build", None)
    assert await home.builder.build() == 0


async def test_a_failed_build_shows_readers_nothing_and_stays_due(home):
    await home.load(a=9, b=None)
    for _ in range(2):
        with pytest.raises(F1StreamError, match="not_null_totals_total"):
            await home.build()
    assert home.read("total") == {"a": 1, "b": 2}
    await home.load(b=3)
    assert await home.build() == {"a": 9, "b": 3}


async def test_seeds_variables_and_own_models_rebuild_what_depends_on_them(home):
    before = home.read("built_by")
    home.write("models/mine.sql", "\ufeffselect max(total) as best from {{ ref('totals') }}")
    await home.build()
    assert select(home.warehouse, "select * from gold.mine") == [(2,)]
    assert home.read("built_by") == before
    home.write("seeds/factors.csv", "factor\n10\n")
    await home.load(c=3)
    assert await home.build() == {"a": 10, "b": 20, "c": 30}
    assert await home.build(variables={"offset": 1}) == {"a": 11, "b": 21, "c": 31}
    (home.folder / "models/mine.sql").unlink()
    assert await home.build() == {"a": 10, "b": 20, "c": 30}
    with pytest.raises(F1StreamError, match="mine"):
        select(home.warehouse, "select * from gold.mine")


async def test_a_selection_builds_its_part_and_leaves_the_rest_due(home):
    await home.load(a=4)
    assert await home.build(select="current") == {"a": 1, "b": 2}
    assert await home.build(select="+totals") == {"a": 4, "b": 2}
    assert not (await home.builder.is_built())("a")
    with pytest.raises(UsageError, match="selects no model"):
        await home.build(select="nonesuch")
    before = home.read("built_by")
    await home.build(full_refresh=True)
    assert home.read("built_by")["b"] != before["b"]


async def test_a_moved_home_is_read_and_built_where_it_is_now_also_by_plain_dbt(home):
    await home.aclose()
    shutil.move(home.folder, "elsewhere")
    async with aclosing(Home("elsewhere")) as moved:
        assert select(moved.warehouse, "select count(*) from gold.current") == [(2,)]
        moved.fetched = 9
        await moved.load(a=6)
        assert await moved.build() == {"a": 6, "b": 2}
    show = ("show", "--inline", "select 1000 + sum(total) as n from {{ ref('totals') }}")
    assert "1008" in commands.f1stream("dbt", *show, env={"F1STREAM_HOME": "elsewhere"}).stdout


async def test_a_build_refuses_another_feed_s_warehouse():
    async with aclosing(Home("home")) as home:
        other = LocalWarehouse(home.folder / "warehouse", CATALOGUE, SystemClock().now)
        async with aclosing(other):
            await other.write([snapshot([position(0)])])
        with pytest.raises(F1StreamError, match="F1STREAM_FEED"):
            await home.build()
