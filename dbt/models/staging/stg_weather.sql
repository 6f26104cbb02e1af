with laps as (
    select session_key, driver_number, lap_number, started_at from {{ ref('base_laps') }}
)

{{ as_of(
    'laps', 'started_at', ref('base_weather'), 'measured_at',
    keys=['session_key'],
    columns=[
        'measured_at', 'air_temperature_c', 'track_temperature_c', 'humidity_pct', 'pressure_mbar',
        'wind_speed_mps', 'wind_direction_deg', 'is_raining',
    ],
) }}
