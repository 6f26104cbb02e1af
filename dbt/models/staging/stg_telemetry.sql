select
    session_key,
    driver_number,
    date as sampled_at,
    {{ within('speed', 0, 500) }} as speed_kph,
    rpm,
    {{ within('n_gear', 0, 8) }} as gear,
    -- The feed sends 104 when it has no reading of a pedal.
    {{ within('throttle', 0, 100) }} as throttle_pct,
    {{ within('brake', 0, 100) }} > 0 as is_braking,
    case when drs in (10, 12, 14) then true when drs in (0, 1, 8) then false end as is_drs_open
from ({{ session_rows('car_data') }}) as samples
where driver_number is not null and date is not null
