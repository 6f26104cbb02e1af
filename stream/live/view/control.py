"""What race control's messages mean, in the wording of every season."""

import math
import re
from dataclasses import dataclass, field
from functools import lru_cache

from stream.live.feeds import Row
from stream.live.view.session import Session

_DAY_S = 86_400
# A sector's CLEAR is sometimes lost, and no real yellow stays unchanged for so long.
_YELLOW_LAPSES_S = 300
# Anchored: CHEQUERED FLAG holds RED FLAG, and the stewards quote other messages.
_WORDINGS = {
    "vsc": r"(VIRTUAL SAFETY CAR|VSC) DEPLOYED",
    "vsc_ending": r"(VIRTUAL SAFETY CAR|VSC) ENDING",
    "safety_car": r"(SAFETY CAR|SC) DEPLOYED",
    "safety_car_ending": r"(SAFETY CAR|SC) IN THIS LAP",
    "via_pit_lane": r"(SAFETY CAR|SC) .*THROUGH (THE )?PIT ?LANE",
    "via_straight": r"(SAFETY CAR|SC) .*START/FINISH STRAIGHT",
    "restart_called": r"SAFETY CAR WILL ENTER PITS|(STANDING|ROLLING) START|DRS ENABLED$",
    "finished": r"CHEQUERED FLAG$|SESSION FINISHED$|.*WILL NOT (BE )?(RESUME|RESTART)",
    "red_flag": r"RED FLAG( -|$)|SESSION ABORTED$",
    "started": r"SESSION (STARTED|RESUMED)$",
    "resumption": r".*RESUMED? AT \d\d?:\d\d",
    "green_light": r"GREEN LIGHT",
    "track_clear": r"TRACK CLEAR$",
    "pass_penalty": r"FIA STEWARDS: .*(DRIVE.THROUGH|STOP.{1,5}GO) PENALTY FOR CAR \d",
    "deletion": r"CAR \d.* TIME \d+:\d\d\.\d{3} .*(DELETED|REINSTATED)",
}
_NEUTRALISED = ("vsc", "vsc_ending", "safety_car", "safety_car_ending")


@dataclass
class Period:
    start_s: float
    end_s: float = math.inf

    def __contains__(self, time_s: float) -> bool:
        return self.start_s <= time_s < self.end_s


class Periods(list[Period]):
    @property
    def is_open(self) -> bool:
        return bool(self) and self[-1].end_s == math.inf

    def open(self, time_s: float) -> None:
        if not self.is_open:
            self.append(Period(time_s))

    def close(self, time_s: float) -> None:
        if self.is_open:
            self[-1].end_s = time_s

    def overlap(self, start_s: float, end_s: float) -> bool:
        return any(period.start_s <= end_s and start_s < period.end_s for period in self)


@dataclass
class Control:
    """Where the messages leave things, once they are read in order of time."""

    phases: Periods = field(default_factory=Periods)  # from a green light to its chequered flag
    flag_s: float | None = None  # of the chequered flag, unless a phase has opened since
    red_flags: Periods = field(default_factory=Periods)
    neutralised: Periods = field(default_factory=Periods)
    via_pit_lane: Periods = field(default_factory=Periods)
    neutralised_by: str = ""
    yellow_sectors: dict[int, float] = field(default_factory=dict)
    deleted_laps: set[tuple[int, float]] = field(default_factory=set)  # car and lap time
    pass_penalties: list[tuple[int, float]] = field(default_factory=list)  # car and when given

    @property
    def status(self) -> str:
        if self.flag_s is not None:
            return "chequered"
        if self.red_flags.is_open:
            return "red_flag"
        if self.neutralised.is_open:
            return self.neutralised_by
        return "yellow" if self.yellow_sectors else "all_clear"


def read_control(session: Session) -> Control:
    control = Control()
    resumes_s = math.inf
    for row in session.rows["race_control"]:
        time_s, signal = row["date"], signal_of(row)
        if time_s >= resumes_s:
            control.red_flags.close(resumes_s)
            resumes_s = math.inf
        if signal == "resumption" and session.kind == "race" and control.red_flags.is_open:
            # Older races have no other sign: TRACK CLEAR comes minutes early.
            resumes_s = _announced_s(row, session.utc_offset_s)
        _follow_session(control, signal, time_s, session.kind)
        _follow_track(control, signal, row)
        _follow_stewards(control, signal, row)
    if session.clock_s >= resumes_s:
        control.red_flags.close(resumes_s)
    control.yellow_sectors = {
        sector: since_s
        for sector, since_s in control.yellow_sectors.items()
        if session.clock_s < since_s + _YELLOW_LAPSES_S
    }
    return control


def signal_of(row: Row) -> str | None:
    if signal := _worded(row["message"]):
        return signal
    if row["sector"] is not None and row["flag"]:
        return "sector_yellow" if "YELLOW" in row["flag"] else "sector_clear"
    return {"CHEQUERED": "finished", "RED": "red_flag"}.get(row["flag"])


@lru_cache(maxsize=2048)
def _worded(message: str) -> str | None:
    text = message.strip().upper()
    return next((name for name, form in _WORDINGS.items() if re.match(form, text)), None)


def _follow_session(control: Control, signal: str | None, time_s: float, kind: str) -> None:
    if signal == "red_flag":
        control.red_flags.open(time_s)
    elif signal == "finished":
        control.red_flags.close(time_s)
        control.phases.close(time_s)
        control.flag_s = control.flag_s or time_s
    elif signal == "started" or signal == ("restart_called" if kind == "race" else "green_light"):
        control.red_flags.close(time_s)
        if kind == "qualifying" and len(control.phases) < 3:
            control.phases.open(time_s)
            control.flag_s = None


def _follow_track(control: Control, signal: str | None, row: Row) -> None:
    time_s = row["date"]
    if signal in _NEUTRALISED:
        control.neutralised.open(time_s)
        control.neutralised_by = signal
    elif signal == "via_pit_lane":
        control.via_pit_lane.open(time_s)
    elif signal == "via_straight":
        control.via_pit_lane.close(time_s)
    elif signal == "sector_yellow":
        control.yellow_sectors[row["sector"]] = time_s
    elif signal == "sector_clear":
        control.yellow_sectors.pop(row["sector"], None)
    elif signal in ("track_clear", "red_flag", "finished"):
        control.neutralised.close(time_s)
        control.via_pit_lane.close(time_s)
        control.yellow_sectors.clear()


def _follow_stewards(control: Control, signal: str | None, row: Row) -> None:
    if signal not in ("pass_penalty", "deletion"):
        return
    text = row["message"].upper()
    car = int(re.findall(r"CAR (\d+)", text)[0])
    if signal == "pass_penalty":
        if "SERVED" not in text:
            control.pass_penalties.append((car, row["date"]))
        return
    minutes, seconds = re.findall(r"TIME (\d+):(\d\d\.\d{3})", text)[0]
    lap = (car, round(float(minutes) * 60 + float(seconds), 3))
    if "REINSTATED" in text:
        control.deleted_laps.discard(lap)
    else:
        control.deleted_laps.add(lap)


def _announced_s(row: Row, utc_offset_s: int) -> float:
    """The time that a message gives by the track's clock, taken as the nearest such time."""
    hours, minutes = re.findall(r"AT (\d\d?):(\d\d)", row["message"].upper())[0]
    ahead_s = int(hours) * 3600 + int(minutes) * 60 - utc_offset_s - row["date"]
    return float(row["date"] + (ahead_s + _DAY_S / 2) % _DAY_S - _DAY_S / 2)
