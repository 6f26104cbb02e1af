select
    session_key,
    driver_number,
    stint_number,
    {{ lap_count('lap_start') }} as first_lap,
    {{ lap_count('lap_end') }} as last_lap,
    if(upper(compound) like '%UNKNOWN', null, upper({{ clean_text('compound') }})) as compound,
    {{ lap_count('tyre_age_at_start') }} as tyre_age_at_start_laps,
    lap_end < lap_start as is_inverted
from ({{ session_rows('stints') }}) as stints
where driver_number is not null and stint_number is not null
