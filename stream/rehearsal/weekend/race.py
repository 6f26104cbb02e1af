"""The race: tyres wear, fuel burns, cars stop, and a breakdown brings the safety car out."""

import math

import numpy as np

from stream.rehearsal.rows import Floats
from stream.rehearsal.weekend import circuit, standings
from stream.rehearsal.weekend.field import Driver
from stream.rehearsal.weekend.race_control import RaceControl
from stream.rehearsal.weekend.session import Drive, Session, Slot, Stint

_LIGHTS_OUT_S = 183.25  # after the formation lap
_RACE_TRIM_S = 2.0
_FULL_TANK_S = 3.0
# Seconds lost when new, and then more each lap.
_TYRES = {"SOFT": (0.0, 0.13), "MEDIUM": (0.45, 0.08), "HARD": (0.9, 0.045)}
_PASSING_MARGIN_S = 0.25  # a car that would not get this far ahead stays behind
_FOLLOWING_GAP_S = 0.5
_SAFETY_CAR_LAPS = 3
_SAFETY_CAR_PACE, _CATCHING_UP_PACE = 1.55, 1.22
_PENALTY_S = 5


def run_race(slot: Slot, grid: list[Driver], laps: int, random: np.random.Generator) -> Session:
    race = _Race(grid, laps, random)
    for lap in range(1, laps + 1):
        race.run_lap(lap)
    finishers = sorted(race.running, key=lambda drive: drive.now_s)
    for drive in finishers:
        drive.add_lap(circuit.entering_pits(circuit.lap_of(circuit.PERFECT_LAP_S * 1.4)))
        drive.cool_down_laps = 1
    # The stewards pick on the points finisher who has the most to lose.
    gaps_behind = np.diff([drive.line_s(laps) for drive in finishers[2:11]])
    penalised = finishers[2 + int(gaps_behind.argmin())]
    rows = standings.race_rows(slot, race.drives, laps, {penalised.driver: _PENALTY_S})
    rows["race_control"] = race.narrate(slot, penalised.driver).rows(race.leader_laps_end_s)
    return Session(slot, race.drives, rows)


class _Race:
    def __init__(self, grid: list[Driver], laps: int, random: np.random.Generator) -> None:
        self._laps, self._random = laps, random
        self._first_slow_lap = round(laps * 0.6)
        self._last_slow_lap = self._first_slow_lap + _SAFETY_CAR_LAPS - 1
        self._deployed_s = math.inf
        self.drives = [
            Drive(driver, np.array([_LIGHTS_OUT_S]), self._strategy()) for driver in grid
        ]
        self.running = list(self.drives)
        self._retiree = self.drives[random.integers(5, 15)]
        self._form_s = {driver: random.normal(0, 0.15) for driver in grid}
        self.leader_laps_end_s: list[float] = []

    def run_lap(self, lap: int) -> None:
        self.running.sort(key=lambda drive: drive.now_s)
        if lap == self._first_slow_lap - 1:
            self._deployed_s = self.running[0].now_s + 1.7 * circuit.PERFECT_LAP_S
        ahead = None
        for place, drive in enumerate(list(self.running)):
            cells_s = self._free_lap(drive, lap, place)
            is_stopping = any(stint.first_lap in (lap, lap + 1) for stint in drive.stints[1:])
            if self._first_slow_lap <= lap <= self._last_slow_lap:
                cells_s = self._neutralised(drive, lap, cells_s, ahead)
            elif ahead and not is_stopping:
                cells_s = self._in_traffic(drive, lap, cells_s, ahead)
            drive.add_lap(self._through_pits(drive, lap, cells_s))
            if drive is self._retiree and lap == self._first_slow_lap:
                self._retire(drive)
            elif not is_stopping and (ahead is None or drive.now_s > ahead.now_s):
                ahead = drive
        self.leader_laps_end_s.append(min(drive.now_s for drive in self.running))

    def narrate(self, slot: Slot, penalised: Driver) -> RaceControl:
        control, ends_s = RaceControl(slot), self.leader_laps_end_s
        control.say(-45, "RISK OF RAIN FOR F1 RACE IS 0%")
        control.say(-30, "DRS DISABLED", "Drs")
        control.start(_LIGHTS_OUT_S)
        control.say(ends_s[0] + 1, "DRS ENABLED", "Drs")

        sector = 1 + (len(self._retiree.passes_s) - 1) % circuit.CELLS * 20 // circuit.CELLS
        restart_s, where = ends_s[self._last_slow_lap - 1], f"IN TRACK SECTOR {sector}"
        control.flag(
            self._deployed_s - 12, "DOUBLE YELLOW", f"DOUBLE YELLOW {where}", sector=sector
        )
        control.say(self._deployed_s, "SAFETY CAR DEPLOYED", "SafetyCar")
        control.say(self._deployed_s + 40, "RECOVERY VEHICLE ON TRACK")
        control.flag(restart_s - 110, "CLEAR", f"CLEAR {where}", sector=sector)
        control.say(restart_s - 70, "SAFETY CAR IN THIS LAP", "SafetyCar")
        control.flag(restart_s - 6, "CLEAR", "TRACK CLEAR")
        control.say(ends_s[self._last_slow_lap] + 1, "DRS ENABLED", "Drs")

        offence = "LEAVING THE TRACK AND GAINING AN ADVANTAGE"
        control.say(restart_s + 50, f"TURN 1 INCIDENT INVOLVING {penalised.car} NOTED - {offence}")
        control.say(
            restart_s + 140,
            f"FIA STEWARDS: {_PENALTY_S} SECOND TIME PENALTY FOR {penalised.car} - {offence}",
        )
        control.finish(ends_s[-1])
        return control

    def _strategy(self) -> list[Stint]:
        """One planned stop, and for some a cheap second one behind the safety car."""
        random = self._random
        first, share = ("SOFT", 0.27) if random.random() < 0.35 else ("MEDIUM", 0.4)
        planned = round(self._laps * (share + random.uniform(-0.06, 0.06)))
        stops = [(min(planned, self._first_slow_lap - 2), "HARD")]
        if random.random() < 0.35:
            stops.append((self._first_slow_lap, "SOFT"))
        changes = [Stint(lap + 1, tyre, round(2 + random.gamma(2, 0.35), 1)) for lap, tyre in stops]
        return [Stint(1, first), *changes]

    def _free_lap(self, drive: Drive, lap: int, place: int) -> Floats:
        stint = [stint for stint in drive.stints if stint.first_lap <= lap][-1]
        new_s, wear_s = _TYRES[stint.compound]
        tyres_s = new_s + wear_s * (lap - stint.first_lap)
        car_s = _RACE_TRIM_S + _FULL_TANK_S * (1 - lap / self._laps)
        driver_s = drive.driver.pace_s + self._form_s[drive.driver] + self._random.normal(0, 0.11)
        cells_s = circuit.lap_of(circuit.PERFECT_LAP_S + car_s + tyres_s + driver_s)
        if lap == 1:
            cells_s = circuit.pulling_away(cells_s, 0, speed=0)
            cells_s[0] += 0.3 + 0.4 * place
        return cells_s

    def _in_traffic(self, drive: Drive, lap: int, cells_s: Floats, ahead: Drive) -> Floats:
        if lap not in (1, self._last_slow_lap + 1) and drive.now_s - ahead.line_s(lap - 1) < 1:
            drive.drs_laps.add(lap)
        gap_s = drive.now_s + cells_s.sum() - ahead.now_s
        if -_PASSING_MARGIN_S < gap_s < _FOLLOWING_GAP_S:
            held_up_s = _FOLLOWING_GAP_S * self._random.uniform(0.5, 1.3) - gap_s
            return cells_s * float(1 + max(held_up_s, 0) / cells_s.sum())
        return cells_s

    def _neutralised(self, drive: Drive, lap: int, cells_s: Floats, ahead: Drive | None) -> Floats:
        """Slow from the deployment on, and never closer than a queueing gap to the car ahead."""
        is_slow = drive.now_s + np.cumsum(cells_s) > self._deployed_s
        pace = _CATCHING_UP_PACE if ahead else _SAFETY_CAR_PACE
        passes_s = drive.now_s + np.cumsum(np.where(is_slow, cells_s * pace, cells_s))
        if ahead:
            queue_s = ahead.passes_s[-circuit.CELLS :] + _FOLLOWING_GAP_S
            passes_s += np.maximum.accumulate(np.maximum(queue_s - passes_s, 0) * is_slow)
        return np.diff(passes_s, prepend=drive.now_s)

    def _through_pits(self, drive: Drive, lap: int, cells_s: Floats) -> Floats:
        for stint in drive.stints[1:]:
            if stint.first_lap == lap:
                cells_s = circuit.leaving_pits(cells_s, stint.stationary_s or 0)
            if stint.first_lap == lap + 1:
                cells_s = circuit.entering_pits(cells_s)
        return cells_s

    def _retire(self, drive: Drive) -> None:
        """It coasts to a halt just before the safety car is called."""
        passes_s = drive.passes_s[drive.passes_s < self._deployed_s - 22]
        coasting = 30
        passes_s[-coasting:] += 8 * np.linspace(0, 1, coasting) ** 4
        drive.passes_s = passes_s
        drive.stints = [stint for stint in drive.stints if stint.first_lap <= drive.laps_begun]
        self.running.remove(drive)
