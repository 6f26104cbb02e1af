select
    session_key,
    driver_number,
    lap_number,
    date as reported_at,
    {{ duration_s('coalesce(lane_duration, pit_duration)') }} as lane_duration_s,
    {{ duration_s('stop_duration') }} as stop_duration_s
from ({{ session_rows('pits') }}) as pits
where driver_number is not null and {{ lap_count('lap_number') }} is not null
