"""dbt in a process of its own, so that its global state, memory and CPU stay out of ours."""

import asyncio
import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from loaders.build.plan import Step
from loaders.build.project import Assembly, digest_of
from loaders.warehouse import Relation
from schemas.errors import F1StreamError

_LONGEST_REPLY = 2**24


class DbtProcess:
    def __init__(self, folder: Path, warehouse_environment: Mapping[str, str]) -> None:
        self._project = folder / "project"
        self._logs = folder / "logs"
        # DBT_* variables meant for the user's other projects would redirect this one.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("DBT_")}
        self._environment = inherited | {
            "DBT_LOG_PATH": str(self._logs),
            "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
            "DBT_VERSION_CHECK": "false",
            "F1STREAM_BUILD_SCOPE": "",
            "PYTHONUTF8": "1",
            "PYTHON_DOTENV_DISABLED": "1",  # or dbt takes them from a .env in any folder above
            **warehouse_environment,
        }
        self._process: asyncio.subprocess.Process | None = None

    async def build(
        self, step: Step, variables: Mapping[str, object], assembly: Assembly
    ) -> list[Relation]:
        arguments = ["build", "--exclude-resource-type", "unit_test", "--no-write-json"]
        if step.select:
            # Not the tests that also read a model outside the selection: it may be behind.
            arguments += ["--select", step.select, "--indirect-selection", "cautious"]
        if step.exclude:
            arguments += ["--exclude", step.exclude]
        if step.scope is None:
            arguments.append("--full-refresh")
        reply = await self._ask(
            arguments=arguments,
            variables=variables,
            scope=step.typed_scope,
            parsed_as=digest_of([assembly.shared, assembly.nodes, variables]),
        )
        return [Relation(**relation) for relation in reply["built"]]

    async def parse(self) -> Path:
        await self._ask(arguments=["parse"], variables={}, scope=None, parsed_as=None)
        return self._project / "target" / "manifest.json"

    async def run_plain(self, arguments: list[str]) -> int:
        process = await self._spawn(
            "-c", "from dbt.cli.main import cli; cli(prog_name='dbt')", *arguments
        )
        return await process.wait()

    async def aclose(self) -> None:
        process, self._process = self._process, None
        if process:
            assert process.stdin
            process.stdin.close()  # the worker exits at once, as it does if we are killed
            await process.wait()

    async def _ask(self, **request: object) -> dict[str, Any]:
        process = self._process = self._process or await self._start_worker()
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(json.dumps(request, default=str).encode() + b"\n")
            line = await process.stdout.readline()
        except asyncio.CancelledError:
            await self.aclose()
            raise
        if not line:
            await self.aclose()
            raise F1StreamError(
                f"dbt stopped with exit code {process.returncode}. "
                f"See {self._logs / 'worker.log'}; if it is empty, memory may have run out."
            )
        reply: dict[str, Any] = json.loads(line)
        if reply["errors"]:
            faults = "\n".join(reply["errors"][:10])
            raise F1StreamError(
                f"dbt failed:\n{faults}\nIts log is {self._logs / 'dbt.log'}. Bronze is unharmed; "
                "mend the cause and run `f1stream build`."
            )
        return reply

    async def _start_worker(self) -> asyncio.subprocess.Process:
        self._logs.mkdir(parents=True, exist_ok=True)
        with (self._logs / "worker.log").open("wb") as stray_output:
            return await self._spawn(
                *("-m", "loaders.build.worker"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=stray_output,
                limit=_LONGEST_REPLY,
                start_new_session=True,  # Ctrl-C is for us to handle
            )

    async def _spawn(self, *arguments: str, **options: Any) -> asyncio.subprocess.Process:
        return await asyncio.create_subprocess_exec(
            sys.executable, "-P", *arguments, cwd=self._project, env=self._environment, **options
        )
