{{ config(tags=['timing']) }}

-- The order at the timing line. The `position` feed is right less often, and shuffles after the flag.
with crossings as (
    select session_key, driver_number, lap_number, ended_at
    from {{ ref('base_laps') }}
    where {{ in_scope('session_key') }} and is_race and ended_at is not null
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
    on_this_lap as (partition by session_key, lap_number order by ended_at, driver_number),
    on_any_lap as (partition by session_key order by ended_at, driver_number, lap_number)
