select
    session_key,
    date as measured_at,
    air_temperature as air_temperature_c,
    track_temperature as track_temperature_c,
    humidity as humidity_pct,
    pressure as pressure_mbar,
    wind_speed as wind_speed_mps,
    wind_direction as wind_direction_deg,
    rainfall > 0 as is_raining
from ({{ session_rows('weather') }}) as weather
where date is not null
