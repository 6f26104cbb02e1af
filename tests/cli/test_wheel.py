import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.commands import f1stream

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_wheel_carries_its_schemas_pages_and_dbt_project(tmp_path):
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall("site")
        assert {"loaders/dbt_project/dbt_project.yml", "stream/live/page/map.js"} <= {
            *archive.namelist()
        }
    env = {"PYTHONPATH": tmp_path / "site"}  # ahead of the checkout
    where = f1stream(
        "import loaders; print(loaders.__file__)", program=[sys.executable, "-c"], env=env
    )
    assert where.stdout.startswith(str(tmp_path))
    f1stream("lineage", "--out", "lineage.html", env=env)
    assert "gold_driver_race_summary" in Path("lineage.html").read_text()
