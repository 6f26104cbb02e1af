"""The compose file, checked with no engine: parsed by Compose, and then run natively."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from stream.rehearsal.weekend import RACE_KEY, TINY, generate_weekend
from tests.cluster.processes import Command, wait_until
from tests.cluster.tables import bronze_of
from tests.services.base import HOST, free_port, program
from tests.services.fixtures import needed
from tests.services.kafka import Kafka
from tests.services.minio import MinIO
from tests.support.rehearsal import serving

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
PASSWORD = {"MINIO_ROOT_PASSWORD": "only-for-tests"}


def compose_config(variables):
    with needed():
        compose = program("docker-compose")
    shutil.copy(ROOT / "docker-compose.yml", ".")  # away from the developer's .env
    command = [compose, "config"]
    env = {"PATH": os.environ["PATH"]} | variables
    return subprocess.run(command, env=env, capture_output=True, text=True)


def services(variables):
    parsed = compose_config(variables)
    assert parsed.returncode == 0, parsed.stderr
    return yaml.safe_load(parsed.stdout)["services"]


def test_every_service_is_unprivileged_supervised_and_on_loopback():
    for name, service in services(PASSWORD).items():
        assert service["user"] in ("1000:1000", "appuser"), name
        assert service["volumes"], name
        for port in service.get("ports", ()):
            assert HOST in str(port), name
        if service["restart"] != "no":
            assert (service["restart"], bool(service["healthcheck"])) == ("unless-stopped", True)


def test_there_is_no_default_password():
    assert "MINIO_ROOT_PASSWORD" in compose_config({}).stderr


def test_the_object_store_image_is_a_setting():
    assert services(PASSWORD | {"MINIO_IMAGE": "mine:1"})["minio"]["image"] == "mine:1"


class Native:
    """Stands in for the containers' own hosts, ports and volumes. All else stays as written."""

    def __init__(self, folder):
        self.folder = folder
        self.ports = {port: free_port() for port in ("8000", "9000", "9092", "19092", "19093")}

    def translate(self, text, service):
        text = re.sub(r"(^|(?<=//))(kafka|minio|0\.0\.0\.0|)(?=:\d)|^0\.0\.0\.0$", HOST, str(text))
        ports = self.ports | service.setdefault("own ports", {"9464": free_port()})
        text = re.sub(
            r"(^|(?<=[:/]))\d{4,5}\b", lambda port: str(ports.get(port[0], port[0])), text
        )
        volume, path = volume_of(service)
        return text.replace(path, str(self.folder / volume))

    def command(self, service):
        return [self.translate(word, service) for word in service["command"]]

    def environment(self, service):
        return {name: self.translate(v, service) for name, v in service["environment"].items()}

    def is_healthy(self, service):
        _, name, *words = (self.translate(word, service) for word in service["healthcheck"]["test"])
        check = [sys.executable if name == "python" else name, *words]
        return subprocess.run(check, capture_output=True).returncode == 0


def volume_of(service):
    (volume,) = service["volumes"]
    return (
        volume.split(":")[:2] if isinstance(volume, str) else (volume["source"], volume["target"])
    )


def native_kafka(native, service):
    class Composed(Kafka):
        def properties(self):
            named = native.environment(service).items()
            return {k.removeprefix("KAFKA_").lower().replace("_", "."): v for k, v in named}

    return Composed(native.folder / "kafka-process")


def native_minio(native, service):
    class Composed(MinIO):
        def command(self):
            return [*self.executable(), *native.command(service)]

        def environment(self):
            return super().environment() | native.environment(service)

    server = Composed(native.folder / "minio-process")
    server.port = native.ports["9000"]
    return server


def await_health(native, service, command):
    def is_healthy():
        assert command is None or command.is_running, command.output
        return native.is_healthy(service)

    wait_until(is_healthy, service["healthcheck"]["test"])


def test_each_service_runs_with_its_own_command_and_environment(tmp_path):
    with needed():
        Kafka.provision(), MinIO.provision()
    native = Native(tmp_path)
    with serving(generate_weekend(size=TINY)) as api, ExitStack() as stack:
        composed = services(PASSWORD | api.env)
        stack.enter_context(native_kafka(native, composed["kafka"]))
        stack.enter_context(native_minio(native, composed["minio"]))
        running = {
            name: stack.enter_context(Command(*native.command(one), env=native.environment(one)))
            for name, one in composed.items()
            if "F1STREAM_BUS" in one.get("environment", ())
        }
        for name in ("kafka", "minio", *running):
            await_health(native, composed[name], running.get(name))

        source = native.environment(composed["schedule"]) | {"F1STREAM_METRICS_PORT": ""}
        Command("backfill", "--session", RACE_KEY, "--no-build", env=source).finish()
        for sink in ("archive", "warehouse"):
            Command("sink", sink, "--until-idle", env=source).finish()
        for command in running.values():
            command.stop()

    assert set(running) == {"archive-sink", "warehouse-sink", "schedule", "live"}
    assert len(bronze_of(tmp_path / "home")["laps"]) > 200
    assert any((tmp_path / "minio" / "f1stream" / "archive" / "v1" / str(RACE_KEY)).iterdir())
