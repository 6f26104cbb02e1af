"""Which entities a session has, and how each is asked for."""

from stream.openf1.calendar import Session

# Too large to ask for whole.
TELEMETRY = ("car_data", "locations")
# Every row has a date, so a request that is too large can be split without losing any.
TIME_SERIES = (*TELEMETRY, "positions", "intervals", "weather", "overtakes")
# Published some time after the session, and not always on the day.
RESULTS = ("session_results", "starting_grids")

_EVERY_SESSION = (
    *TELEMETRY,
    *("drivers", "laps", "stints", "pits", "positions", "weather"),
    *("race_control", "team_radio", "session_results"),
)
_RACE_ONLY = ("intervals", "overtakes", "championship_drivers", "championship_teams")
_QUALIFYING_ONLY = ("starting_grids",)  # the grid is filed under the session that set it


def entities_of(session: Session) -> tuple[str, ...]:
    extra = {"Race": _RACE_ONLY, "Qualifying": _QUALIFYING_ONLY, "Practice": ()}
    return _EVERY_SESSION + extra.get(session.type, _RACE_ONLY + _QUALIFYING_ONLY)
