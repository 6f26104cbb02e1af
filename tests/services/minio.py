"""MinIO, from conda-forge. It is built for x86-64 alone, so elsewhere it runs under QEMU."""

import os
import platform
import uuid

import httpx

from tests.services.base import HOST, Service, program, provisioned, run

VERSION = "2025.01.20.14.49.07"
USER = "f1stream"
PASSWORD = "only-for-tests"


def _install(folder):
    run(
        *(program("micromamba"), "create", "--yes", "--quiet", "--prefix", folder),
        *("--override-channels", "--channel", "conda-forge", "--platform", "linux-64"),
        *("--no-deps", f"minio-server={VERSION}"),
    )


def _emulator():
    return [] if platform.machine() == "x86_64" else [program("qemu-x86_64-static", "qemu-x86_64")]


class MinIO(Service):
    @classmethod
    def provision(cls):
        _emulator()
        return provisioned(f"minio-{VERSION}", _install) / "bin" / "minio"

    @property
    def url(self):
        return f"http://{HOST}:{self.port}"

    def settings(self):
        return {
            "F1STREAM_ARCHIVE": "s3://f1stream/archive",
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": USER,
            "AWS_SECRET_ACCESS_KEY": PASSWORD,
            "AWS_DEFAULT_REGION": "us-east-1",
        }

    def isolated(self):
        """Settings for a bucket, not yet created, that no other test uses."""
        return self.settings() | {"F1STREAM_ARCHIVE": f"s3://t{uuid.uuid4().hex[:12]}/archive"}

    def executable(self):
        return [*_emulator(), self.provision()]

    def command(self):
        options = ["--quiet", "--address", f"{HOST}:{self.port}", "--certs-dir", "certs"]
        return [*self.executable(), "server", *options, self.folder / "data"]

    def environment(self):
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "MINIO_ROOT_USER": USER,
            "MINIO_ROOT_PASSWORD": PASSWORD,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }

    def is_ready(self):
        try:
            return httpx.get(f"{self.url}/minio/health/cluster", trust_env=False).is_success
        except httpx.TransportError:
            return False
