{%- set interval = quoted('interval') -%}

select
    session_key,
    driver_number,
    date as measured_at,
    {{ gap_seconds('gap_to_leader') }} as gap_to_leader_s,
    {{ gap_laps('gap_to_leader') }} as laps_behind_leader,
    gap_to_leader as gap_to_leader_text,
    {{ gap_seconds(interval) }} as gap_to_car_ahead_s,
    {{ gap_laps(interval) }} as laps_behind_car_ahead,
    {{ interval }} as gap_to_car_ahead_text
from ({{ session_rows('intervals') }}) as intervals
where driver_number is not null and date is not null
