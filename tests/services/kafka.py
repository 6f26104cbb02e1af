"""One Apache Kafka node in KRaft mode, with the default size limits."""

import os
import uuid
from pathlib import Path

from tests.services.base import HOST, Service, free_port, program, provisioned, run

VERSION = "4.1.1"
_JVM = ["-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
_STARTED = "Kafka Server started"


def _install(folder):
    run(
        *(program("mvn"), "--batch-mode", "--quiet", "dependency:copy-dependencies"),
        f"--file={Path(__file__).with_name('kafka.pom.xml')}",
        f"-Dkafka.version={VERSION}",
        f"-DoutputDirectory={folder}",
        f"-DmarkersDirectory={folder}",
    )


class Kafka(Service):
    def __init__(self, folder, overrides=None):
        super().__init__(folder)
        self._controller_port = free_port()
        self._overrides = overrides or {}
        self._log_start = 0

    @classmethod
    def provision(cls):
        program("java")
        return provisioned(f"kafka-{VERSION}", _install)

    @property
    def address(self):
        return f"{HOST}:{self.port}"

    def settings(self):
        return {"F1STREAM_BUS": f"kafka://{self.address}"}

    def isolated(self):
        """Settings under which no topic or group is shared with any other test."""
        return self.settings() | {"F1STREAM_KAFKA_PREFIX": f"t{uuid.uuid4().hex[:8]}."}

    def listeners(self):
        """Those for clients, by security protocol."""
        return {"PLAINTEXT": self.port}

    def properties(self):
        listeners = ",".join(f"{name}://{HOST}:{port}" for name, port in self.listeners().items())
        protocols = ",".join(f"{name}:{name}" for name in self.listeners())
        controller = f"{HOST}:{self._controller_port}"
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": f"{protocols},CONTROLLER:PLAINTEXT",
            "log.dirs": "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            # Small, and quick to rebalance and to come back.
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 6000,
            "log.cleaner.dedupe.buffer.size": 2**21,
            "log.index.size.max.bytes": 2**18,
        } | self._overrides

    def format_options(self):
        return []

    def command(self):
        java = [program("java"), *_JVM, "-cp", f"{self.provision()}{os.sep}*"]
        config = self.folder / "server.properties"
        config.write_text("".join(f"{name}={value}\n" for name, value in self.properties().items()))
        if not (self.folder / self.properties()["log.dirs"]).exists():
            formatting = ["format", "--config", config, "--cluster-id", "f1streamTestCluster00w"]
            run(
                *java,
                "kafka.tools.StorageTool",
                *formatting,
                *self.format_options(),
                cwd=self.folder,
            )
        self._log_start = self.log.stat().st_size
        return [*java, "kafka.Kafka", config]

    def is_ready(self):
        # The port opens well before the broker serves.
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            return _STARTED.encode() in log.read()
