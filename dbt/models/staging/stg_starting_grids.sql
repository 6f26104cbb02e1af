select
    session_key,
    driver_number,
    {{ within('position', 1, 999) }} as grid_position,
    {{ duration_s('lap_duration') }} as lap_time_s
from ({{ session_rows('starting_grids') }}) as grids
where driver_number is not null
