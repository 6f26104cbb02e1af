"""A short campaign. `make chaos` runs the long one."""

import re

import pytest

from tests.chaos.campaign import run_campaign
from tests.chaos.faults import FAULTS

BY_NAME = {fault.name: fault for fault in FAULTS}


def campaign(folder, *turns, **options):
    chosen = [[BY_NAME[name] for name in turn] for turn in turns]
    return run_campaign(folder / "rig", sum(map(len, turns)), seed=1, turns=chosen, **options)


def test_all_sixteen_families_and_a_full_disk_are_covered():
    assert len({fault.family for fault in FAULTS}) == 17
    assert len(BY_NAME) == len(FAULTS)


@pytest.mark.slow
def test_the_embedded_parts_lose_and_double_nothing(tmp_path):
    report = campaign(
        tmp_path,
        [
            "kill after archive",
            "kill after half before warehouse",
            "one bad row",
            "oversized reply",
        ],
        ["fill disk before warehouse", "old and new rows", "compaction killed"],
    )
    assert (report.violations, report.struck.total()) == ([], 7)


@pytest.mark.slow
def test_kafka_and_minio_lose_and_double_nothing(tmp_path, kafka, minio):
    report = campaign(
        tmp_path,
        ["reset after send", "lost reply from minio", "all rows bad", "dead letter write fails"],
        ["kill before warehouse", "503 from minio", "kill after publish", "partitions added"],
        kafka=kafka,
        minio=minio,
        with_silver=False,
    )
    assert (report.violations, report.struck.total()) == ([], 8)


@pytest.mark.slow
def test_the_checker_catches_a_sink_that_commits_before_it_writes(tmp_path, kafka):
    extra = {"F1STREAM_TEST_COMMIT_FIRST": 1}
    report = campaign(tmp_path, ["kill before warehouse"], kafka=kafka, extra=extra)
    assert any(re.match("At rest.*bronze.* lost", violation) for violation in report.violations)
