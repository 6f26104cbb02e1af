"""Setting a rehearsal up: what it serves, and the settings that reach it."""

from collections.abc import Sequence
from contextlib import aclosing
from pathlib import Path

from schemas.entity import Catalogue
from stream.parts import open_archive
from stream.rehearsal.access import Tier
from stream.rehearsal.api import Rehearsal
from stream.rehearsal.archived import read_archived
from stream.rehearsal.recording import CIRCUITS, Recording, read_folders
from stream.rehearsal.weekend import generate_weekend
from stream.settings import Settings


async def gather_recordings(
    settings: Settings, folders: Sequence[Path], archived_keys: Sequence[int], seed: int
) -> list[Recording]:
    """The generated weekend, when nothing else is named."""
    recordings = read_folders(folders)
    if archived_keys:
        async with aclosing(await open_archive(settings)) as archive:
            catalogue = Catalogue.load()
            recordings += [await read_archived(archive, catalogue, key) for key in archived_keys]
    return recordings or generate_weekend(seed)


def settings_for(rehearsal: Rehearsal, root: str, mqtt_url: str | None = None) -> dict[str, str]:
    """The environment that points f1stream at a rehearsal served at `root`."""
    has_corners = any(CIRCUITS in one.endpoints for one in rehearsal.library.recordings.values())
    settings = {
        "API_URL": f"{root}/v1",
        "CIRCUITS_URL": f"{root}/circuits" if has_corners else "none",
    }
    if rehearsal.rules.tier is Tier.NONE:
        settings["API_RATE"] = "none"
    if rehearsal.rules.tier is Tier.PAID:
        settings["API_RATE"] = "6/s,60/min"
    if rehearsal.player:  # live data is for those who sign in
        settings |= {"API_USERNAME": "rehearsal", "API_PASSWORD": "rehearsal"}
        settings["MQTT_URL"] = mqtt_url or "none"
    return {f"F1STREAM_{name}": value for name, value in settings.items()}
