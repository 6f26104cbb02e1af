"""Two drivers' fastest laps, overlaid by distance, with the time between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from stream.report import style
from stream.report.data import Row, SessionData
from stream.report.style import Figure, acronym, axis, figure, text

_POINTS = 500
_FEWEST_SAMPLES = 20
_PANELS = {  # the channel: its axis, its title and its share of the height
    "speed_kph": ("y", "km/h", [0.56, 1]),
    "throttle_pct": ("y3", "Throttle %", [0.11, 0.28]),
    "is_braking": ("y4", "Brake", [0, 0.08]),
}


@dataclass(frozen=True)
class FastLap:
    driver: Row
    lap: Row
    samples: list[Row]

    @property
    def label(self) -> str:
        time = style.clock(self.lap["lap_time_s"])
        return f"{acronym(self.driver)} {time} (lap {self.lap['lap_number']})"

    def channel(self, name: str) -> np.ndarray:
        return np.array([sample[name] for sample in self.samples], dtype=float)

    def seconds_at(self, shares: np.ndarray) -> np.ndarray:
        """When it had covered each share of the lap. Shares hide the error in summed speed."""
        start, total = self.lap["started_at"], self.lap["lap_time_s"]
        seconds = np.array([(one["sampled_at"] - start).total_seconds() for one in self.samples])
        metres, speed = self.channel("distance_m"), self.channel("speed_kph") / 3.6
        metres += speed[0] * seconds[0] - metres[0]
        length = metres[-1] + speed[-1] * max(total - seconds[-1], 0)
        return np.asarray(np.interp(shares * length, [0, *metres, length], [0, *seconds, total]))


def names(driver: Row) -> set[str]:
    """What --drivers may call this driver."""
    return {acronym(driver).upper(), str(driver["driver_number"])}


def fastest_laps(
    data: SessionData, asked: Sequence[str], telemetry_of: Callable[[Row], list[Row]]
) -> list[FastLap]:
    """Of the drivers asked for; or else of the two best placed who have telemetry."""
    if not any(row["entity"] == "car_data" and row["row_count"] for row in data.coverage):
        return []
    named = [driver for name in asked for driver in data.order if name in names(driver)]
    found = []
    for driver in named if asked else data.order:
        lap = data.best_laps.get(driver["driver_number"])
        if lap and lap["started_at"] and len(samples := telemetry_of(lap)) >= _FEWEST_SAMPLES:
            found.append(FastLap(driver, lap, samples))
        if len(found) == 2:
            break
    return found


def overlay(first: FastLap, second: FastLap) -> Figure:
    colours = [style.colour(first.driver), style.colour(second.driver)]
    if _look_alike(*colours):
        colours[1] = style.INK
    length = first.channel("distance_m")[-1]
    traces = [
        {
            "name": text(lap.label),
            "legendgroup": str(index),
            "showlegend": channel == "speed_kph",
            "x": (lap.channel("distance_m") * length / max(lap.channel("distance_m")[-1], 1))
            .round()
            .tolist(),
            "y": [None if np.isnan(value) else value for value in lap.channel(channel).tolist()],
            "yaxis": y,
            "mode": "lines",
            "line": {"color": colours[index], "width": 1.6},
        }
        for channel, (y, _, _) in _PANELS.items()
        for index, lap in enumerate((first, second))
    ]
    shares = np.linspace(0, 1, _POINTS)
    behind = text(f"{acronym(second.driver)} behind, s")
    delta = {
        "name": behind,
        "showlegend": False,
        "x": (shares * length).round().tolist(),
        "y": (second.seconds_at(shares) - first.seconds_at(shares)).round(3).tolist(),
        "yaxis": "y2",
        "mode": "lines",
        "fill": "tozeroy",
        "line": {"color": colours[1], "width": 1.2},
    }
    axes = {
        y.replace("y", "yaxis"): axis(title, domain=part) for y, title, part in _PANELS.values()
    }
    axes["yaxis2"] = axis(behind, domain=[0.32, 0.52])
    axes["yaxis4"] |= {"showticklabels": False, "showgrid": False}
    legend = {"orientation": "h", "y": 1, "yanchor": "bottom"}
    xaxis = axis("Metres", anchor="y4")
    return figure([*traces, delta], 660, hovermode="x", legend=legend, xaxis=xaxis, **axes)


def _look_alike(one: str, other: str) -> bool:
    channels = zip(bytes.fromhex(one[1:]), bytes.fromhex(other[1:]), strict=True)
    return sum(abs(a - b) for a, b in channels) < 120
