{{ config(tags=['timing']) }}

with laps as (
    select * from {{ scoped('base_laps') }} as laps
    where is_race
),

-- The order at the line. The `position` feed is right less often, and shuffles after the flag.
crossings as (
    select
        session_key,
        driver_number,
        lap_number,
        ended_at,
        {{ add_seconds('started_at', 'lap_time_s') }} as timed_end_at
    from laps
    where ended_at is not null

    union all

    -- A car whose lap is missing still took a place, as the start of its next lap shows.
    select session_key, driver_number, lap_number - 1, started_at, {{ null_timestamp() }}
    from laps
    qualify lap_number > 1 and started_at is not null and lap_number - 1 is distinct from
        lag(lap_number) over (partition by session_key, driver_number order by lap_number)
)

select
    session_key,
    driver_number,
    lap_number,
    row_number() over on_this_lap as position,
    {{ seconds_between('first_value(ended_at) over on_this_lap', 'ended_at') }} as gap_to_leader_s,
    {{ seconds_between('lag(ended_at) over on_this_lap', 'ended_at') }} as gap_to_car_ahead_s,
    {{ seconds_between('lag(ended_at) over on_any_lap', 'ended_at') }} as gap_on_track_s
from crossings
window
    -- Cars that cross together get one timestamp, and their lap times tell them apart.
    on_this_lap as (
        partition by session_key, lap_number
        order by ended_at, timed_end_at nulls last, driver_number
    ),
    on_any_lap as (
        partition by session_key
        order by ended_at, timed_end_at nulls last, driver_number, lap_number
    )
