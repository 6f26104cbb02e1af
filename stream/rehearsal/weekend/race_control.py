"""Race control's messages, worded as in the 2025 season."""

import math
from bisect import bisect_right
from collections.abc import Sequence

from stream.rehearsal.weekend.session import Drive, Row, Slot

_FIELDS = ("driver_number", "lap_number", "category", "flag", "scope", "sector", "qualifying_phase")


class RaceControl:
    def __init__(self, slot: Slot) -> None:
        self._slot = slot
        self._said: list[tuple[float, Row]] = []

    def say(self, time_s: float, message: str, category: str = "Other", **fields: object) -> None:
        if category != "SessionStatus":
            time_s = math.floor(time_s)
        self._said.append((time_s, {"category": category, **fields, "message": message}))

    def flag(self, time_s: float, flag: str, message: str, **fields: object) -> None:
        scope = "Sector" if "sector" in fields else "Track"
        self.say(time_s, message, "Flag", flag=flag, scope=scope, **fields)

    def start(self, time_s: float, phase: int | None = None) -> None:
        self.flag(time_s, "GREEN", "GREEN LIGHT - PIT EXIT OPEN", qualifying_phase=phase)
        self.say(time_s, "SESSION STARTED", "SessionStatus", qualifying_phase=phase)

    def finish(self, time_s: float, phase: int | None = None) -> None:
        self.flag(time_s, "CHEQUERED", "CHEQUERED FLAG", qualifying_phase=phase)
        self.say(time_s, "SESSION FINISHED", "SessionStatus", qualifying_phase=phase)

    def delete_qualifying_lap(self, drive: Drive, lap: int) -> None:
        minutes, seconds = divmod(drive.lap_s(lap), 60)
        offence = self._slot.local_time(drive.line_s(lap) - 5)
        # In qualifying, race control's lap number is one higher than the timing's.
        self.say(
            drive.line_s(lap) + 20,
            f"{drive.driver.car} TIME {minutes:.0f}:{seconds:06.3f} DELETED - "
            f"TRACK LIMITS AT TURN 16 LAP {lap + 1} {offence}",
        )

    def rows(self, leader_laps_end_s: Sequence[float] = ()) -> list[Row]:
        """In a race, each message carries the leader's lap."""
        rows = []
        for time_s, said in sorted(self._said, key=lambda entry: entry[0]):
            lap = min(bisect_right(leader_laps_end_s, time_s) + 1, len(leader_laps_end_s))
            blank = dict.fromkeys(_FIELDS) | {"lap_number": lap or None}
            rows.append({"date": self._slot.date(time_s), **blank, **said})
        return rows
