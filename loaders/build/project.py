"""The dbt project as it is run: a feed's models and the user's own, put together in the home."""

import hashlib
import json
import re
import shutil
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from loaders.build.sources import sources_yaml
from loaders.warehouse import Tally, Warehouse
from schemas.entity import Catalogue
from schemas.errors import F1StreamError

_INSTALLED = Path(__file__).parents[1] / "dbt_project"
BUILT_IN_PROJECT = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).parents[2] / "dbt"
_SOURCE_FOLDERS = ("models", "macros", "tests", "seeds")
_SOURCE_SUFFIXES = (".sql", ".yml", ".yaml", ".md", ".csv")


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:20]


async def _own_batches(_: Warehouse, tallies: list[Tally]) -> dict[str, str]:
    digests = defaultdict(list)
    for tally in tallies:
        digests[tally.partition].append((tally.entity, tally.digest))
    return {partition: digest_of(sorted(found)) for partition, found in digests.items()}


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise F1StreamError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error


@dataclass(frozen=True)
class Project:
    folder: Path
    catalogue: Catalogue
    # For each partition, a digest of all that its built rows depend on.
    fingerprints: Callable[[Warehouse, list[Tally]], Awaitable[dict[str, str]]] = _own_batches
    # A user's copy of one of the project's seeds, as clean CSV.
    read_seed: Callable[[Path], str] = _read_text


@dataclass(frozen=True)
class Assembly:
    shared: str  # a digest of the files that belong to no one model or seed
    nodes: dict[str, str]  # a digest of each model and seed, by name


def assemble(project: Project, home: Path, folder: Path) -> Assembly:
    """Brings `folder` up to date, touching only what changed."""
    if not (project.folder / "dbt_project.yml").is_file():
        raise F1StreamError(f"{project.folder} has no dbt_project.yml. Check F1STREAM_FEED.")
    files = _texts(BUILT_IN_PROJECT, "macros/core", "profiles.yml")
    files |= _texts(project.folder, "dbt_project.yml", *_SOURCE_FOLDERS)
    files["models/bronze.yml"] = sources_yaml(project.catalogue)
    for name, path in _paths(home, *_SOURCE_FOLDERS).items():
        if name in files and name.startswith("seeds/"):
            files[name] = project.read_seed(path)
        else:
            files[name.replace("/", "/own/", 1)] = _read_text(path)
    _mirror(files, folder)
    return _digests(files)


def _digests(files: dict[str, str]) -> Assembly:
    """A model or seed is its own file, and the YAML of the same name beside it."""
    stems = {name: name.rpartition(".")[0] for name in files}
    nodes = {stems[name] for name in files if re.fullmatch(r"models/.*\.sql|seeds/.*\.csv", name)}
    texts: dict[str | None, list[str]] = defaultdict(list)
    for name in sorted(files):
        node = stems[name].rpartition("/")[2] if stems[name] in nodes else None
        texts[node] += [name, files[name]]
    return Assembly(
        digest_of(texts[None]), {node: digest_of(texts[node]) for node in texts if node}
    )


def _paths(root: Path, *names: str) -> dict[str, Path]:
    found = (path for name in names for path in (root / name, *(root / name).rglob("*")))
    return {
        path.relative_to(root).as_posix(): path
        for path in found
        # Editors and spreadsheets leave hidden and lock files beside the real ones.
        if path.suffix in _SOURCE_SUFFIXES and path.name[0] not in ".~" and path.is_file()
    }


def _texts(root: Path, *names: str) -> dict[str, str]:
    return {name: _read_text(path) for name, path in _paths(root, *names).items()}


def _mirror(files: dict[str, str], folder: Path) -> None:
    # dbt's parse cache holds absolute paths, so it must not outlive a move of the folder.
    marker = folder / "target" / "made_in"
    if not marker.exists() or marker.read_bytes() != bytes(folder):
        shutil.rmtree(marker.parent, ignore_errors=True)
        marker.parent.mkdir(parents=True)
        marker.write_bytes(bytes(folder))
    for name, path in _paths(folder, *_SOURCE_FOLDERS).items():
        if name not in files:
            path.unlink()
    for name, text in files.items():
        path = folder / name
        if not path.exists() or path.read_bytes() != text.encode():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
