"""The BigQuery emulator local-bigquery, and the SQL analyser zetasql, on a Python of their own."""

import os
import platform
import shutil
import uuid
from pathlib import Path

import httpx
from uv import find_uv_bin

from tests.services.base import HOST, Service, free_port, provisioned, run

PROJECT = "f1-local"
VERSION = "0.4.0"  # exact, because the launcher reaches into it
# It asks for DuckDB 2, but the extensions that it loads are on PyPI only up to this version.
_DUCKDB = "1.5.5"
_PACKAGES = [
    f"local-bigquery=={VERSION}",
    "sqlglot==30.41.0",
    "zetasql==0.1.5",
    *(f"duckdb-extension-{name}=={_DUCKDB}" for name in ("ducklake", "icu", "spatial")),
]
_PLATFORMS = {"x86_64": "amd64", "aarch64": "arm64", "arm64": "arm64"}


def _install(folder):
    folder.mkdir()
    python = "3.13"  # uv finds or fetches it
    if micromamba := shutil.which("micromamba"):
        run(
            *(micromamba, "create", "--yes", "--quiet", "--prefix", folder / "python"),
            *("--override-channels", "--channel", "conda-forge", "python=3.13"),
        )
        python = folder / "python" / "bin" / "python"
    run(find_uv_bin(), "venv", "--python", python, "venv", cwd=folder)
    (folder / "overrides.txt").write_text(f"duckdb=={_DUCKDB}\n")
    run(
        *(find_uv_bin(), "pip", "install", "--compile-bytecode", "--python", "venv"),
        *("--override", "overrides.txt", *_PACKAGES),
        cwd=folder,
    )
    # Where DuckDB looks before it would download them.
    system = "osx" if platform.system() == "Darwin" else "linux"
    target = f"{system}_{_PLATFORMS.get(platform.machine())}"
    extensions = folder / "home" / ".duckdb" / "extensions" / f"v{_DUCKDB}" / target
    extensions.mkdir(parents=True)
    for extension in (folder / "venv").rglob("*.duckdb_extension"):
        (extensions / extension.name).symlink_to(extension)


class BigQuery(Service):
    def __init__(self, folder):
        super().__init__(folder)
        self.grpc_port = free_port()

    @classmethod
    def provision(cls):
        """Returns the Python that has the emulator and zetasql."""
        return provisioned(f"bigquery-{VERSION}", _install) / "venv" / "bin" / "python"

    @property
    def rest_url(self):
        return f"http://{HOST}:{self.port}"

    @property
    def grpc_address(self):
        return f"{HOST}:{self.grpc_port}"

    def settings(self):
        return {
            "F1STREAM_WAREHOUSE": f"bigquery://{PROJECT}",
            "F1STREAM_BIGQUERY_ENDPOINTS": f"{self.rest_url},{self.grpc_address}",
        }

    def isolated(self):
        """Settings for datasets that no other test uses.

        They get a project of their own too, as the emulator slows with each table in a project.
        """
        name = f"t{uuid.uuid4().hex[:12]}"
        return self.settings() | {
            "F1STREAM_WAREHOUSE": f"bigquery://{name}",
            "F1STREAM_DATASET_PREFIX": f"{name}_",
        }

    def command(self):
        launcher = Path(__file__).with_name("bigquery_launcher.py")
        return [
            *(self.provision(), "-P", launcher, "--host", HOST, "--project", PROJECT),
            *("--port", self.port, "--grpc-port", self.grpc_port),
            *("--data-dir", self.folder / "data"),
        ]

    def environment(self):
        return {"PATH": os.environ["PATH"], "HOME": str(self.provision().parents[2] / "home")}

    def is_ready(self):
        datasets = f"{self.rest_url}/bigquery/v2/projects/{PROJECT}/datasets"
        try:
            return httpx.get(datasets, trust_env=False, timeout=60).is_success
        except httpx.TransportError:
            return False
