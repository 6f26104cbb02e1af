"""Generated sessions, small enough to work out by hand. Each is a meeting of its own."""

from datetime import UTC, datetime, timedelta

LIGHTS_OUT = datetime(2030, 5, 5, 12, tzinfo=UTC)
LAP_S = 90
LAPS = 6
CARS = (7, 8)


def at(seconds):
    return LIGHTS_OUT + timedelta(seconds=seconds)


def lap(car, number, **fields):
    """Car 8 crosses the line a second after car 7."""
    return {
        "driver_number": car,
        "lap_number": number,
        "date_start": at((number - 1) * LAP_S + (car - 7) * (number > 1)),
        "lap_duration": LAP_S,
        "is_pit_out_lap": False,
        **{f"duration_sector_{sector}": LAP_S / 3 for sector in (1, 2, 3)},
        **fields,
    }


def timed(seconds):
    """The fields of a lap whose sectors add up to `seconds`."""
    return {"lap_duration": seconds, "duration_sector_3": round(seconds - 2 * LAP_S / 3, 3)}


def stint(car, number, first, last, compound="SOFT", age=0):
    return {
        "driver_number": car,
        "stint_number": number,
        "lap_start": first,
        "lap_end": last,
        "compound": compound,
        "tyre_age_at_start": age,
    }


def message(seconds, text, category="Other", **fields):
    return {"date": at(seconds), "message": text, "category": category, **fields}


def driver(car, **fields):
    return {
        "driver_number": car,
        "full_name": f"Generated DRIVER{car}",
        "name_acronym": f"GD{car}",
        "team_name": "Generated Racing",
        **fields,
    }


def result(car, position, **fields):
    flags = {"dnf": False, "dns": False, "dsq": False}
    return {"driver_number": car, "position": position, "number_of_laps": LAPS, **flags, **fields}


def session(key, name="Race", meeting=None, calendar=None, **entities):
    """`{entity: rows}` of a clean session, but for the entities given."""
    keys = {"session_key": key, "meeting_key": meeting or key}
    listing = {
        "year": 2030,
        "session_name": name,
        "session_type": name.split()[0],
        "location": "Generated",
        "circuit_key": 1,
        "gmt_offset": "02:00:00",
        "date_start": at(0),
        "date_end": at(7200),
    }
    clean = {
        "sessions": [listing | (calendar or {})],
        "drivers": [driver(car) for car in CARS],
        "laps": [lap(car, number) for car in CARS for number in range(1, LAPS + 1)],
        "stints": [stint(car, 1, 1, LAPS) for car in CARS],
        "race_control": [message(0, "GREEN LIGHT - PIT EXIT OPEN", "Flag")],
        "session_results": [result(7, 1), result(8, 2)],
    }
    return {name: [keys | row for row in rows] for name, rows in (clean | entities).items()}
