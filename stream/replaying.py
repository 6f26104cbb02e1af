"""A replay of the configured feed. What it needs to know of Formula 1 is added here."""

import logging
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from loaders.archive import Archive
from stream.choice import Choice
from stream.feed import chosen_partitions, session_names
from stream.openf1.calendar import circuit_partition
from stream.settings import Settings

if TYPE_CHECKING:
    from stream.replay.paced import Player

log = logging.getLogger(__name__)


async def partitions_to_load(
    settings: Settings, archive: Archive, choice: Choice, now: datetime
) -> list[str]:
    """All of them, or the chosen sessions with the calendar and circuits that their models read."""
    if not choice and (stored := await archive.partitions()):
        return stored
    chosen = await chosen_partitions(settings, archive, choice, now)
    sessions = [
        one for key, one in (await session_names(settings, archive)).items() if key in chosen
    ]
    years = {str(session.year) for session in sessions}
    circuits = {circuit_partition(session.circuit_key, session.year) for session in sessions}
    return [*sorted(years), *sorted(circuits), *chosen]


async def play_each(
    settings: Settings, archive: Archive, partitions: Sequence[str], player: Player
) -> None:
    from stream.openf1.pacing import script_of
    from stream.replay.paced import Script

    sessions = await session_names(settings, archive)
    for partition in partitions:
        session = sessions.get(partition)
        log.info("Playing %s at %gx.", session or partition, player.speed)
        script = await script_of(player.reader, player.catalogue, session) if session else Script()
        await player.play(partition, script)
